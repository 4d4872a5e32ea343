// What agents see and what they earn: core/views.py, track_record.py and credit.py.
#pragma once

#include "costs.hpp"

struct TrackRecord {
  Index sources, labels;
  Array<double> sums, counts, seen, hits;
  Object pairs;

  TrackRecord(const Object& self, Index sources, Index labels)
      : sources(sources),
        labels(labels),
        sums(self["_sums"], {sources, RATES}),
        counts(self["_counts"], {sources, RATES}),
        seen(self["_seen"], {sources, labels}),
        hits(self["_hits"], {sources, labels}),
        pairs(self["_said"]) {}

  static constexpr Index RATES = 9;

  Array<double> said() const { return {pairs, {sources, labels, labels}}; }

  void rates(double* rates, Index source) const {
    CONSTANT("core.track_record", PRIOR_WEIGHT);
    static const auto& priors =
        *new Array<const double>(module("mpdf_ros.core.track_record")["PRIORS"], {RATES});
    for (Index r : upto(RATES)) {
      rates[r] = (sums(source, r) + PRIOR_WEIGHT * priors(r)) / (counts(source, r) + PRIOR_WEIGHT);
    }
  }

  // (K, K) For one source.
  std::vector<double> confusion(Index source, const std::vector<Index>& among,
                                double accuracy) const {
    CONSTANT("core.track_record", LABEL_PRIOR_WEIGHT);
    std::vector<double> cells;
    const double* confused = pairs.none() ? nullptr : said().row(source);
    for (Index truth : among) {
      const double times = seen(source, truth) + LABEL_PRIOR_WEIGHT;
      const double right = (hits(source, truth) + LABEL_PRIOR_WEIGHT * accuracy) / times;
      const double wrong = (1 - right) / std::min<Index>(labels - 1, 4);
      for (Index named : among) {
        if (named == truth || !confused) {
          cells.push_back(named == truth ? right : wrong);
        } else {
          cells.push_back((confused[truth * labels + named] + LABEL_PRIOR_WEIGHT * wrong) / times);
        }
      }
    }
    return cells;
  }

  // Each rate from `first` on gets a sum and a count.
  void count(Index source, Index first,
             std::initializer_list<std::pair<double, double>> news) const {
    CONSTANT("core.track_record", DECAY);
    for (auto [more, times] : news) {
      sums(source, first) = DECAY * sums(source, first) + more;
      counts(source, first) = DECAY * counts(source, first) + times;
      ++first;
    }
  }
};

// A `Step`, with the record that takes it in.
struct Step {
  Array<const double> first, refined, before, after;
  Index labels;
  TrackRecord track;
  Index source;

  Step(const Object& self, const Object& step)
      : first(step["first"], {ANY}),
        refined(step["refined"], {first.size()}),
        before(step["before"], {first.size()}),
        after(step["after"], {first.size()}),
        labels(first.size()),
        track(self, self["_sums"].length(), labels),
        source(within(step["source"].integer(), track.sources)) {}

  Index lead(const Array<const double>& row) const { return argmax(row.begin(), labels); }
};

inline void observe_step(const Step& step) {
  double moved = 0;
  for (Index label : upto(step.labels)) moved += std::abs(step.after(label) - step.before(label));
  const Index said = step.lead(step.refined);
  const double doubt = 1 - step.before(step.lead(step.before));
  step.track.count(
      step.source, 6,
      {{step.lead(step.first) != said, 1}, {moved, 2 * doubt}, {step.refined(said), 1}});
}

inline void observe_record(Object self, Object record) {
  CONSTANT("core.track_record", FADE);
  for (double& total : Array<double>(self["_sums"], {ANY, ANY})) total *= FADE;
  for (double& total : Array<double>(self["_counts"], {ANY, ANY})) total *= FADE;
  const Object steps = record["steps"];
  for (Index s : upto(steps.length())) observe_step(Step(self, steps.item(s)));
}
TWIN("TrackRecord.observe", observe_record);

inline void learn_step(const Step& step, Index truth) {
  CONSTANT("core.track_record", DECAY);
  const TrackRecord& track = step.track;
  const Index source = step.source, labels = step.labels;
  const Index said = step.lead(step.refined);
  const bool right = said == truth;
  const bool first = step.lead(step.first) == truth, vote = step.lead(step.before) == truth;
  track.count(source, 0,
              {{right, 1},
               {right && !first, !first},
               {right && first, first},
               {right && !vote, !vote},
               {right && vote, vote},
               {step.after(truth) - step.before(truth), 1 - step.before(truth)}});
  const double kept = std::sqrt(DECAY);
  for (Index label : upto(labels)) {
    track.seen(source, label) *= kept;
    track.hits(source, label) *= kept;
  }
  track.seen(source, truth) += 1;
  track.hits(source, truth) += right;
  if (track.pairs.none()) return;
  double* confused = track.said().row(source);
  for (Index cell : upto(labels * labels)) confused[cell] *= kept;
  confused[truth * labels + said] += 1;
}

inline void learn_record(Object self, Object record, Object grade) {
  if (grade["truth"].none() || grade["selective"].truth()) return;
  const Object steps = record["steps"];
  for (Index s : upto(steps.length())) {
    const Step step(self, steps.item(s));
    const Array<const Flag> fresh(grade["fresh"], {2 * step.track.sources});
    if (!fresh(step.track.sources + step.source)) continue;
    learn_step(step, within(grade["truth"].integer(), step.labels));
  }
}
TWIN("TrackRecord.learn", learn_record);

inline double promise(const std::vector<double>& confusion, const std::vector<double>& top) {
  const Index count = top.size();
  double gain = 0;
  for (Index said : upto(count)) {
    double best = -INFINITY;
    for (Index truth : upto(count))
      best = std::max(best, confusion[truth * count + said] * top[truth]);
    gain += best - confusion[said] * top[0];
  }
  return gain;
}

inline Object build_views(Object case_, Object voting_, Object votes_, Object may_refine_,
                          Object beliefs, Object track_) {
  CONSTANT("core.views", LEADING);
  const Array<const Flag> may_refine(may_refine_, {ANY});
  const Index sources = may_refine.size();
  const Array<const Flag> voting(voting_, {2 * sources});
  const Array<const double> votes(votes_, {1 + sources, ANY});
  const Index labels = votes.size(1);
  within(1, labels);
  const Array<const double> opinions(case_["opinions"], {2 * sources, labels});
  const Array<const double> worth(beliefs["worth"](case_), {2 * sources});
  const Array<const double> suspicion(beliefs["suspicion"], {sources});
  const bool verified = beliefs["verified"].truth();
  const TrackRecord track(track_, sources, labels);

  const double* vote = votes.row(0);
  const Index count = std::min(Index(LEADING), labels);
  std::vector<double> rest(vote, vote + labels), top;
  std::vector<Index> leading;
  for (Index k : upto(count)) {
    leading.push_back(argmax(rest.data(), labels));
    top.push_back(std::exchange(rest[leading[k]], -1));
  }
  const Index lead = leading[0], second = leading[1];
  const double voters = std::max(sum(voting.begin(), sources), 1.);

  constexpr Index FEATURES = 39;
  const Array<double> views({sources, FEATURES});
  for (Index i : upto(sources)) {
    const Index newest = i + sources * bool(voting(sources + i));
    const double *opinion = opinions.row(newest), *without = votes.row(1 + i);
    const Index said = argmax(opinion, labels);
    double* rates = views.row(i) + FEATURES - TrackRecord::RATES;
    track.rates(rates, i);
    const std::vector<double> confusion = track.confusion(i, leading, rates[0]);
    const double fresh = std::min(rates[1] / rates[0], 1.);
    std::vector<double> stubborn(confusion);
    for (Index cell : upto(count * count)) {
      stubborn[cell] = fresh * confusion[cell] + (1 - fresh) * (said == leading[cell % count]);
    }
    const double features[FEATURES - TrackRecord::RATES] = {
        top[0],
        top[1],
        count > 2 ? top[2] : 0,
        std::log(std::max(1 - top[0], 1e-4)) / 4,
        1. / labels,
        1 / voters,
        sum(voting.begin() + sources, sources) / voters,
        double(verified),
        double(voting(i)),
        double(may_refine(i)),
        double(voting(sources + i)),
        suspicion(i),
        opinion[said],
        worth(newest),
        opinion[lead],
        opinion[second],
        double(said == lead),
        vote[said],
        without[lead],
        without[said],
        double(argmax(without, labels) != lead),
        promise(confusion, top),
        promise(stubborn, top),
        confusion[0],
        confusion[count + 1],
        confusion[1],
        confusion[count],
        std::log1p(track.counts(i, 0)) / 4,
        std::log1p(track.seen(i, lead)) / 4,
        std::log1p(track.seen(i, second)) / 4,
    };
    std::copy(std::begin(features), std::end(features), views.row(i));
  }
  return views;
}
TWIN("build_views", build_views);

inline Object earned(Object record, Object truth_, Object costs_) {
  const Array<const double> without(record["without"], {ANY, ANY});
  const Index sources = without.size(0), labels = without.size(1), truth = truth_.integer();
  const Array<const double> opinions(record["case"]["opinions"], {2 * sources, labels});
  const Array<const Flag> heard(record["case"]["heard"], {2 * sources});
  const Array<const Flag> voting(record["voting"], {2 * sources});
  const Array<const double> vote(record["decision"]["probabilities"], {labels});
  const Costs costs(costs_, labels);
  const auto right = [&](Index channel) { return argmax(opinions.row(channel), labels) == truth; };
  const bool group = costs.choose(vote.begin()) == truth;
  const Array<double> parts({3, sources});
  for (Index i : upto(sources)) {
    const bool after = voting(i) ? right(voting(sources + i) ? sources + i : i) : group;
    parts(0, i) = heard(i);
    parts(1, i) = (after - right(i)) * heard(i);
    parts(2, i) = (group - (costs.choose(without.row(i)) == truth)) * voting(i);
  }
  return parts;
}
TWIN("_earned", earned);
