"""What each of the report's tables and columns means, for a codebook."""

from analysis.trials import COLUMNS

TABLES = {
    "hypotheses": "Each hypothesis, tested on the participants and on each model.",
    "hypotheses_without_exclusions": "Each hypothesis, with the excluded finishers kept.",
    "effects": "One curriculum's mean accuracy minus another's, for each learner.",
    "interactions": "An effect in one rotation minus the same effect in another.",
    "differences": "The participants' effect minus each model's, paired by participant.",
    "levels": "The participants' accuracy minus each model's, over all of a rotation's curricula.",
    "participant_accuracy": "Each learner's accuracy on each participant's trials.",
    "accuracy": "Mean accuracy in each condition.",
    "learning": "Mean accuracy in each condition and round.",
    "retention": "Mean accuracy in each condition and round, for each group of cues.",
    "error_consistency": "Whether a model errs on the same trials as its participant.",
    "likelihood": "How well each unfitted model and each reference predicts the clicks.",
    "held_out": "The likelihood of each participant's held-out clicks under each model.",
    "ranking": "The models, ranked by that likelihood, with the references among them.",
    "ranking_by_rotation": "The same ranking within each rotation.",
    "strategies": "The account that best explains each learner's late clicks on novel cues.",
    "strategy_shares": "Those accounts, counted by condition.",
    "coverage": "The answers that each learner gave.",
    "model_reach": "The participants' effects, beside all that each swept model can produce.",
    "flow": "What became of everybody who consented or was imported.",
    "loss": "How many of those who were given each condition are not analysed.",
    "participant_returns": "Whether each analysed participant came back for each later session.",
    "returns": "Those returns, counted by condition.",
    "parameters": "Each participant's fitted values.",
    "parameters_by_condition": "Those values, summed up by condition.",
    "parameter_effects": "Contrasts of the fitted values between conditions.",
}

_SIDES = ("first", "second")
_USUAL = {
    **{name: COLUMNS[name] for name in ("participant", "curriculum", "round", "group", "session")},
    "learner": "human, simulated, a model's name, or in a table of likelihoods a reference.",
    "source": "Whether the participants are human or simulated.",
    "rotation": f"{COLUMNS['rotation']} An interaction names two: the first minus the second.",
    "cues": "novel (never taught), study or extra, or one of the groups A to D.",
    "stage": "The stage of the task. Empty for the whole task.",
    "rounds": "The rounds, if not all.",
    "hypothesis": "The hypothesis's number in the plan, or else in the study file.",
    "expect": "The direction that was predicted: positive, negative or none.",
    "conclusion": "supported, contradicted, equivalent to none, or undecided.",
    "unplanned": "Why the hypothesis does not count as preregistered, in a study with a plan.",
    "contrast": "The two curricula: the first minus the second.",
    **{f"curriculum_{side}": f"The contrast's {side} curriculum." for side in _SIDES},
    "estimate": "The difference in mean accuracy, or in a fitted parameter if one is named.",
    "ci_low": "The lower end of the uncorrected 95% interval.",
    "ci_high": "The upper end of that interval.",
    "n": "How many participants the row rests on.",
    "verdict": "positive or negative (p_holm is under .05), equivalent (p_equivalent is) or"
    " unclear. A row is not judged if it is too few, floor or ceiling.",
    "hedges_g": "The estimate in pooled standard deviations, corrected for small samples.",
    "t": "The statistic of Welch's test.",
    "df": "Its degrees of freedom.",
    "p": "The two-sided p, uncorrected.",
    "p_holm": "That p after Holm's correction, across the hypotheses or the learner's like rows.",
    "p_equivalent": "Two one-sided tests that the effect is under analysis.smallest_effect.",
    "chi2": "The likelihood ratio in a quasi-binomial GLM, with one degree of freedom.",
    "p_chi2": "Its p, uncorrected.",
    **{f"mean_{side}": f"The {side} group's mean." for side in _SIDES},
    **{f"sd_{side}": f"The {side} group's standard deviation." for side in _SIDES},
    **{f"n_{side}": f"The {side} group's size." for side in _SIDES},
    "method": "The interval: welch, korn-graubard, bound (nobody varied), unseen (widened for a"
    " bunched group), networks (widened for a population of networks) or none. It ends in"
    " “on log10” for a contrast of logarithms.",
    "exploratory": "FALSE for a hypothesis.",
    "parameter": "The name of a fitted parameter.",
    "participants_effect": "The effect in the participants that the model covers.",
    "model_effect": "The effect in the model.",
    "participants_accuracy": "The mean accuracy of the participants that the model covers.",
    "model_accuracy": "The model's mean accuracy.",
    "correct": "How many answers were right.",
    "total": "How many answers are measured: on test trials, or on study trials if it had none.",
    "accuracy": "The share of answers that were right, as a mean over the row's participants.",
    "kappa": "Mean error consistency: 0 is what the accuracies in each round imply, and 1 always.",
    "pseudo_r2": "1 minus the ratio of the log-likelihood to a uniform guess's, as a mean.",
    "lapse": "The fitted share of clicks that are guesses.",
    "scatter": "The fitted scatter of clicks onto neighbouring locations.",
    "trials": "How many clicks were scored.",
    "clicks": "How many clicks were scored.",
    "log_likelihood": "Their summed log-likelihood, in nats.",
    "gain": "The log-likelihood over a uniform guess's, in nats a click.",
    "rank": "From 1. Empty for a reference, and for a model that covers only some of the sample.",
    "gap": "The gain minus first_gain.",
    "gap_low": "The lower end of the gap's paired 95% interval.",
    "gap_high": "The upper end of that interval.",
    "first_gain": "The gain of the model that ranks first, on the same participants.",
    "best_for": "How many participants it predicts best.",
    "frequency": "The estimated share of participants who follow it.",
    "exceedance": "The protected probability that it is the commonest.",
    "strategy": "guessing, colour_axis, animal_axis or both_axes, by BIC.",
    "generaliser": "Whether both axes explain the clicks better than guessing does.",
    "generalisers": "The share whom both axes explain better than guessing. It has the interval.",
    **{
        name: f"The share whose strategy is {name}."
        for name in ("guessing", "colour_axis", "animal_axis", "both_axes")
    },
    **{
        key: text
        for axis in ("colour", "animal")
        for key, text in {
            f"{axis}_round": f"The likeliest round from which the {axis}'s axis was right, or a"
            " condition's median of that. Empty if it never was.",
            f"{axis}_acquired": f"How many acquired the {axis}'s axis.",
        }.items()
    },
    "participants": "How many participants the learner covers.",
    "answers": "How many answers it gave.",
    "invalid": "The share that were missed or could not be parsed.",
    "with_probabilities": "The share that came with probabilities.",
    "invalid_mass": "The mean probability that it gave to anything but the 25 locations.",
    "reach_low": "The least effect that the model gives, allowing for lapses and stray clicks.",
    "reach_high": "The greatest such effect.",
    "outside": "Whether the participants' interval, after Bonferroni's correction, misses that.",
    "outcome": "analysed, or why they are not.",
    "assigned": "How many were given the condition.",
    "analysed": "How many of those are analysed.",
    "lost": "How many are not.",
    "returned": "Whether they finished the session, or how many did.",
    "missed": "Whether they did not and no longer can, or how many.",
    "waiting": "Whether they still can, or how many.",
    "hours": "From the end of their last session to the start of this one.",
    **{f"hours_{end}": f"The {end} hours between sessions." for end in ("least", "median", "most")},
    "p_condition": "A test that every condition got the same share back.",
    "accuracy_gap": "First-session accuracy, within conditions: those who returned minus the rest.",
    "p_accuracy": "Welch's test of that gap.",
    "value": "The fitted value. Empty if its status is flat.",
    "status": "estimated, at limit (of the range), flat (any value fits) or unchecked.",
    "log": "Whether the range was searched on a logarithmic scale.",
    "median": "The median of the values that are not flat.",
    "lower_quartile": "Their lower quartile.",
    "upper_quartile": "Their upper quartile.",
    "flat": "How many values the clicks did not determine. They are not in n.",
    "at_limit": "How many lie on an end of their range. They are in n.",
}
_OWN = {
    ("loss", "p"): "A permutation test that all conditions lost one share. Every row has the same.",
    ("differences", "estimate"): "participants_effect minus model_effect.",
    ("levels", "estimate"): "participants_accuracy minus model_accuracy.",
    ("model_reach", "estimate"): "The participants' effect.",
}
UNDESCRIBED = "No description has been written."


def meaning(table: str, column: str) -> str:
    return _OWN.get((table, column)) or _USUAL.get(column, UNDESCRIBED)
