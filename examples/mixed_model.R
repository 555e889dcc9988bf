# A mixed-effects logistic model of an export, with lme4: does blocking help on novel cues?
#
#     curriculab export --out trials.csv
#     Rscript examples/mixed_model.R trials.csv
#
# Its estimates are log odds for a typical participant. The report's are differences in accuracy.

library(lme4)

trials <- read.csv(commandArgs(trailingOnly = TRUE)[1], na.strings = "")

# The report's sample: participants' own answers, from those who finished and broke no rule.
sample <- subset(trials, learner == source & finished & is.na(excluded))
novel <- subset(sample, group == "novel" & curriculum %in% c("blocked", "interleaved"))
cat(length(unique(novel$participant)), novel$source[1], "participants,", nrow(novel), "trials\n")

# With these codes, `blocked` is blocked minus interleaved, averaged over the rotations.
novel$blocked <- ifelse(novel$curriculum == "blocked", 0.5, -0.5)
novel$rotation <- factor(novel$rotation)
options(contrasts = c("contr.sum", "contr.poly"))

# A count for each participant gives the same fit as a row for each trial, and far sooner.
counts <- aggregate(
  cbind(right = correct, wrong = !correct) ~ participant + blocked + rotation, novel, sum
)
effects <- if (nlevels(counts$rotation) > 1) "blocked * rotation" else "blocked"
model <- glmer(
  paste("cbind(right, wrong) ~", effects, "+ (1 | participant)"), counts, family = binomial
)
print(coef(summary(model)), digits = 4)
