"""The settings and stored columns that an archive may hold. Anything not named here is private.

A test fails until a new setting, table or column is listed as either public or private.
"""

from typing import Any

from sqlalchemy import Column, Table

PUBLIC_SETTINGS = {
    "Settings": "format title design analysis recruitment payment exclusions device comprehension"
    " questionnaire network language learners",
    "Design": "curricula curriculum contrasts rotations rounds repeats probe_study_cues stages"
    " animals colours inks arena_radius hit_radius feedback_ms gap_ms break_every",
    "OwnCurriculum": "cells order distract_s",
    "StageSettings": "name rounds repeats teach order test pause_s after_hours",
    "Analysis": "smallest_effect hypotheses",
    "Hypothesis": "contrast rotation cues stage rounds model parameter expect",
    "Recruitment": "per_condition abandoned_after_minutes",
    "Payment": "currency base max_bonus minutes pay_withdrawn return_rate sessions",
    "LaterPayment": "base max_bonus minutes",
    "Exclusions": "min_median_rt_ms max_same_spot max_first_sight max_focus_lost"
    " min_filler_accuracy automated_browser",
    "Device": "min_width min_height",
    "Comprehension": "attempts questions",
    "Question": "prompt options answer",
    "Questionnaire": "questions",
    "Item": "prompt type required options min max labels",
    "Network": "preset architecture metalearning finetuning yoked",
    "Architecture": "layers heads width feed_forward rotary_base query_key_bias matrix_sd"
    " embedding_sd",
    "Metalearning": "curriculum rotation episodes batch_episodes queries short_queries"
    " look_back_weight muon_rate adam_rate adam_beta2 clip warm_up_steps validate_every"
    " target_accuracy restart_after cool_down_steps max_steps",
    "FineTuning": "rate epsilon blocks steps_per_block sweep_rates sweep_episodes control_rates"
    " control_epsilons",
    "Yoked": "numbers storing capacity when_full lasting draws rate epsilon steps tolerance",
    "Language": "formats format context reply_tokens dtype trust_remote_code hosted finetuning",
    "Format": "instruction question answer separator chat",
    "Hosted": "always_chat temperature reasoning_effort probabilities model_version concurrency"
    " retries timeout_s accept_empty detect_truncation stop_if_unreadable",
    "Adapters": "layers rank rate blocks steps_per_block",
    "LearnerSettings": "kind fixed",
}
"""By the name of each section's class."""

PRIVATE_SETTINGS = {"Settings": "contact", "Recruitment": "prolific sona connect plain"}

PUBLIC_COLUMNS = {
    "participants": "id source status design consent wordings check_attempts curriculum rotation"
    " colours animals colour_sets_x hit_radius arena_radius trial_count answered automated"
    " median_rt_ms same_spot first_sight focus_lost filler_accuracy excluded_elsewhere",
    "later_sessions": "participant session first_trial last_trial median_rt_ms focus_lost"
    " filler_accuracy excluded_elsewhere",
    "trials": "participant trial round stage session pause_s phase group colour animal cell_x"
    " cell_y target_x target_y",
    "responses": "participant trial response_x response_y correct rt_ms interrupted pointer"
    " focus_lost viewport_width viewport_height pixel_ratio filler_ms filler_answered"
    " filler_correct",
    "designs": "id settings",
    "consents": "version text",
    "wordings": "version words questionnaire debrief_html",
    "runs": "id learner fingerprint identity description fitted settings",
    "yokings": "run participant trials_hash versions parameters",
    "model_answers": "run participant trial response_x response_y correct probabilities",
    "plans": "version hash people settings predictions document",
    "predictions": "learner description effects spread sweep",
}

PRIVATE_COLUMNS = {
    "participants": "device questionnaire saw_ending schedule mapping trials_held_back enrolled_at"
    " last_seen_at page_closed finished_at",
    "later_sessions": "opens_after_s closes_after_s opens_at closes_at started_at finished_at"
    " saw_ending",
    "responses": "saved_at",
    "runs": "created_at",
    "yokings": "finished_at details",
    "model_answers": "text",
    "plans": "registered_at",
    "predictions": "settings created_at",
}
"""Of a moment, an archive holds at most its day or its distance from another. The questionnaire
and models' texts are published only as free text, and `details` only under the keys that we write.
"""

PRIVATE_TABLES = (
    *("identities", "later_identities", "resumed_browsers", "submissions", "early_exits"),
    *("ledger", "events", "state", "kept_columns"),
)
"""Kept columns count as free text. Of `state`, only the notes of deleted runs are published."""


def public_columns(table: Table) -> list[Column[Any]]:
    return [table.c[name] for name in PUBLIC_COLUMNS[table.name].split()]


def public_values(held: Any, dumped: Any) -> Any:
    """A section's dump without its private settings. `held` is the section itself."""
    if fields := getattr(type(held), "model_fields", None):
        if not isinstance(dumped, dict):  # a question can be written as its prompt alone
            return dumped
        public = PUBLIC_SETTINGS.get(type(held).__name__, "").split()
        return {
            key: public_values(getattr(held, key), value) if key in fields else value
            for key, value in dumped.items()
            if key in public or key not in fields  # a learner's own keys are its parameters
        }
    if isinstance(held, dict) and isinstance(dumped, dict):
        pairs = zip(held.values(), dumped.items(), strict=True)
        return {key: public_values(inner, value) for inner, (key, value) in pairs}
    if isinstance(held, tuple) and isinstance(dumped, list):
        return [public_values(*pair) for pair in zip(held, dumped, strict=True)]
    return dumped
