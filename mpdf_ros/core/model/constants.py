"""Every number that shapes the model, by the file that uses it. One set serves all robots.

A rate or a share of forgetting is for each case, unless its note says otherwise. Evidence is in
log odds. A window is WINDOW cases in a row. A stretch is a time in which the true label stays.
"""

# model.py
VERIFIED_BY = 10
"""The confidence is verified by answers or outcomes in so many stretches."""
VERIFIED_TRUST = 0.5
"""It also takes this much trust in what they taught."""
MOST_VERIFIED = 3 * VERIFIED_BY
SAME_STRETCH = 120
"""An outcome that repeats the last one is a new stretch only after so many cases."""
TIMID, SCALE_RATE = 2.5, 0.3
"""A source that understates its log odds by this factor is rescaled, at this rate a window."""
THE_SAME = 0.1
"""A refined opinion whose probabilities are all this near the first one's only repeats it."""
WINDOW = 18
"""Health, persistence and drift take so many cases at once."""
FOLLOWED_FOR = 1_000_000_000
"""In nanoseconds: how long they wait for the subject that they watch."""

# existence.py
WHOLLY_TAUGHT = 0.98

# margin.py: these are the paper's.
MARGIN_BANDS = 3
MARGIN_RATE = 0.04
MARGIN_BLEND = 100
FEWEST_SCORED, SUREST = 20, 0.95
"""Ours, for a source's scale: the outcomes that it takes, and the most accuracy that counts."""

# pool.py
DOUBT = 0.45
"""The mass spread over all labels of every opinion, so that no source can rule a label out."""
OVERLAP = 0.4
"""Sources err together: `n` of them weigh as much as `n ** (1 − OVERLAP)` independent ones."""
TRACKED = 0.8
"""How much of what was seen of an object still counts a frame later."""
REFINED, SUPERSEDED = 2.2, 0.25
"""What a refined opinion weighs, and what is then left to its source's first one."""
SHARPENING = 0.15
"""Refining mostly shifts weight between sources: the total grows as this power of their mean."""
ONE_SIDED = 0.25
"""What a one-sided source's evidence against the safe label weighs."""

# misses.py
MISS_PRIOR_COUNT = 10.0
"""Imagined misses, before which each source warned no more than it ever does."""
HEED_BY_CHANCE, MOST_HEED = 1.0, 3.0
"""What a stray false alarm before a miss could earn, and the most that is given."""
FORGET_WARNINGS, FORGET_MISSES = 1e-3, 1e-5
"""Misses are rare and dear, so they are remembered for long."""

# precedents.py
MOST_PRECEDENTS, FEWEST_PRECEDENTS = 1024, 128
MOST_CELLS = 2**23
"""Of all precedents together. With very many sources and labels, fewer are kept."""
SHARPNESS_ALONE = 10.0
SHARPNESS_JOINT = (25.0, 140.0)
"""A wide and a narrow kernel. Outcomes decide what each is worth."""
PRECEDENT_FADE = 0.25
"""A precedent weighs `1 / (1 + PRECEDENT_FADE · k)` once `k` newer ones have its label."""
PRECEDENT_PRIOR_COUNT = 0.3
"""How many imagined precedents of each label are no more like the case than any other."""

# online.py: the prior of each kind of weight is its mean, then its spread. For channels, the
# spread that all first or all refined ones share comes before each one's own.
OWN_PRIOR = (0.6, 0.3, 0.2)
ALONE_PRIOR = (0.3, 0.2, 0.15)
JOINT_PRIOR = (0.2, 0.15)
COMMONNESS_PRIOR = (0.5, 0.4)
LABEL_PRIOR_COUNT = 5.0
FORGET_LABELS = 0.001
"""Of the counts of how common each label is, for each outcome."""

# regression.py
FORGET_WEIGHTS = 0.002
"""The share of what it knows that each outcome forgets, so that it can follow a change."""

# learned.py
FIT_EVERY = 8
FORESEEN = 0.97
"""A vote that is this trusted, and gave the truth this much, is fitted only once in FIT_EVERY."""
LONGEST_DELAY = 100
"""The most cases on either side of a graded one whose precedents it may not see."""
MOST_LEAD = 2
"""The most that one outcome speaks for what was fitted, or against it."""

# trust.py
TRUST_RENEWAL = 0.12
"""The share of its missing trust that an outcome gives each label, while outcomes keep coming."""
FRESH_FOR, FRESH_LAPSE = 30, 0.04
"""After so many cases without one, that trust lapses at this rate."""
STRETCHES_PER_LABEL, LASTING_POWER = 2, 8
"""Lasting trust is (1 − exp(−stretches / (2 · labels))) ^ 8."""
FAMILIAR, FOREIGN = 1.7, 3.0
"""Between these ratios of the recent distance to the graded one, lasting trust falls to nothing."""
GRADED_DISTANCE_RATE, RECENT_DISTANCE_RATE = 0.1, 0.25
"""For each window."""
LEAST_DISTANCE = 0.01

# fitted.py
MOST_FITTED_LABELS = 100
KNOTS = 5
"""Of each channel's curve of confidence."""
CONTRADICTED, MOST_CREDIT = -8.0, 8.0
"""Bounds on the lead of what was fitted over the untaught vote. Below the first it is set aside."""

# drift.py: rates and counts are of windows.
CONDUCT_RATE = 0.2
FEWEST_TAUGHT, MOST_TAUGHT = 10, 500
LEAST_CONDUCT_SPREAD = 0.01
UNSEEN_CONDUCT = 20
"""A variance that was taught on `n` windows is too low by the factor 1 + UNSEEN_CONDUCT / n."""
STRANGE = 2.0
"""Standard deviations. What lies beyond adds up, and the rest is taken off."""
DOUBTED_AT, CHANGED_AT = 3.0, 30.0

# warnings.py
WARNINGS_KEPT = 100
SAME_WARNING = 20
"""Graded cases that are fewer than so many apart are one warning."""
LOUDNESS, LOUDNESS_SLACK = (-1.5, 4.0), 0.5
"""Log odds beyond these are all alike, and those within the slack of each other are."""
UNSEEN_QUIET = 3.0
"""After `n` real ones, the next may be quieter than they by UNSEEN_QUIET / √(n + 1)."""
FEWEST_FALSE, MOST_MISSED = 2, 0.015
"""It takes so many false warnings to overrule one, and at most this share of real ones like it."""

# memory.py
MOST_GAIN = 2.1
"""What a faint opinion gains by being repeated for ever, in log odds, before MODESTY."""
MODESTY = 0.37
LEAST_PRESENT = 0.1
MEMORY_PRIOR, MEMORY_SPREAD = (0.0, 0.1), (0.3, 0.03)
"""What outcomes are expected to add to the weights of the present and the past, and how surely."""
HYSTERESIS = 0.3
"""What the last answer gains for having been given, so that a near tie does not flicker."""

# persistence.py
FORGET_PERSISTENCE, USUAL_COVARIANCE = 0.001, 0.02
"""It forgets more slowly while the sources vary together less than this, for each opinion."""
FAR_LAG, MOST_STAY = 8, 0.85
CARRY_LAG = FAR_LAG / 2
PERSISTENCE_PRIOR = 2.0
"""Imagined evidence that the world does not persist, in units of summed covariance."""
NOISE_RATIO, CERTAIN_RATIO = 0.25, 0.9
"""Ratios up to the one are taken for noise, and from the other for all the persistence there is."""
EARLY_NOISE, EARLY_COUNT = 1.5, 10
"""After `n` cases the noise is higher by EARLY_NOISE / √(n + EARLY_COUNT)."""
MOST_PERSISTENCE = 0.95
"""There is always room for a change."""
SELF_COVARIANCE = 0.02
"""What a source's covariance with itself weighs, beside that with another."""

# simple.py
RELIABILITY = 0.9
"""The share of its mass that Dempster-Shafer takes from an opinion; the rest is ignorance."""
SURER_SIDE, TIE_BREAK = 1e-6, 1e-9

# health/agreement.py
FORGET_LINKS = 0.001
LINK_PRIOR_COUNT = 10.0
LEAST_BROKEN, MOST_BROKEN = -2.0, 10.0
"""Bounds on the evidence, so that failure and recovery are both seen soon."""
BROKEN_LAPSE = 0.003
"""The share of the evidence that each case takes away."""
LATE_SUPPORT_RATE, USUAL_SUPPORT_RATE = 0.04, 0.003
SUPPORT_KEPT, SUPPORT_LOST = 0.9, 0.7
"""Late support, as a share of the usual."""
MOSTLY_SUPPORTED = 0.5
ACCUSATION = 1.5
LINK_SLACK = 0.8
"""The test is between this share of the usual link and none, so about half of it is enough."""
STRONGEST_LINK = 0.9
"""No link is taken for perfect."""
WORST_CASE = -0.75
"""No single case may make a sound source look more than four times as likely to be failing."""

# health/blame.py
INTACT, DISPUTED, DOUBTFUL, BROKEN = -1.0, 1.0, 2.0, 4.0
"""Grades of a link between two sources, or of a source's links on the whole."""
SLIGHT, CLEAR, GROSS = 4.0, 8.0, 28.0
"""Grades of change in a source's own habits."""
FIRM_LINK = 0.1
FEW_LINKS = 0.1
"""Peers are united while less than this share of their links is in doubt."""

# health/echoes.py
LAGS = 50
FORGET_ECHOES = 0.02
"""For each window."""
SIGNIFICANT = 4.0
"""Standard errors."""
ECHO_PRIOR_VARIANCE = 10

# health/habits.py
USUAL_HABIT_RATE, LATE_HABIT_RATE = 0.001, 0.03
"""For each opinion."""
HABIT_PRIOR_COUNT = 10.0
CHANGE_LAPSE = 0.01
"""The share of the evidence of change that each opinion takes away."""
EVEN_SHARE = 0.1
"""Of the late frequencies, so that a symbol never seen before counts from its first showing."""
RAREST_HABIT = 1e-3

# health/repeats.py
FROZEN_AT = 6.0
MOST_SURPRISE = 2
"""What one contradicted opinion adds to that at most."""
FORGET_STILLNESS = 0.005
"""For each window in which the source was contradicted."""
COPIED_AT = 12
"""Identical opinions in a row."""
ALL_BUT_CERTAIN = 0.99

# health/monitor.py
PROVEN = 6.0
"""The evidence at which outcomes alone show a source to be failing."""
REDUNDANT = 0.8
"""In a persistent world errors persist too, so up to this share of each case is nothing new."""
LOWEST_STANDING, HIGHEST_STANDING = 0.4, 1.3
WIDE_DISPUTE = 2
"""In a wholly persistent world a dispute must take in so many further labels to be blamed."""
LEAST_LINK = 0.02
"""Added to each source's mean link, so that all stand alike until links have formed."""
SUSPECT_BY_PEERS, FAILING_SUSPICION = 0.1, 0.75
"""The most suspicion that peers raise short of a verdict, and the least that a verdict brings."""
VAGUENESS_BANDS = (0.01, 0.04, 0.1, 0.17, 0.25, 0.35, 0.47, 0.6, 0.75, 0.9)
VAGUER = 0.7
"""A failing source whose opinions have moved up this many bands is called noisy."""
MOST_GRADED = 100
"""Outcomes kept from one window to the next."""
