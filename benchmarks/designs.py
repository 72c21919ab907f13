"""Tables with a known truth, for `benchmarks.calibration` and the tests.

Each design returns the models' errors and the table's other columns. Where one model is better, it
is the last.
"""

import math

import numpy as np
from scipy import signal, special

FIRST_DAY = np.datetime64("2024-01-01")


def persistent(rng, shape, memory):
    shocks = rng.normal(size=(*shape[:-1], shape[-1] + 100))
    return signal.lfilter([math.sqrt(1 - memory**2)], [1, -memory], shocks)[..., 100:]


def scaled(rng, rows=200, size=1.0, shared=0.0, freedom=None):
    a, other = rng.standard_t(freedom, (2, rows)) if freedom else rng.normal(size=(2, rows))
    return [a, size * (shared * a + math.sqrt(1 - shared**2) * other)], {}


def many_models(rng, models=20, rows=1000, best=(0.88,)):
    sizes = np.array([1.0] * (models - len(best)) + list(best))
    return sizes[:, None] * rng.normal(size=(models, rows)), {}


def weighted(rng, rows=200, spread=1.0):
    return rng.normal(size=(2, rows)), {"weight": rng.lognormal(0, spread, rows)}


def segments(rng, count=20, rows=100, freedom=None):
    return scaled(rng, count * rows, freedom=freedom)[0], {
        "segment": np.arange(count * rows) % count
    }


def patients(rng, count=100, visits=10, walk_ins=0):
    """Each model has its own luck with each patient. Walk-ins come once, and have no id."""
    patient = rng.permutation(
        np.append(np.arange(count).repeat(visits), count + np.arange(walk_ins))
    )
    luck = rng.normal(size=(2, count + walk_ins))[:, patient]
    ids = np.where(patient < count, patient, np.nan) if walk_ins else patient
    return luck + 0.7 * rng.normal(size=luck.shape), {"patient_id": ids}


def unequal_clusters(rng, count=30):
    customer = np.arange(count).repeat(np.ceil(rng.lognormal(2, 1.5, count)).astype(int))
    errors = rng.normal(size=(2, count))[:, customer] + rng.normal(size=(2, len(customer)))
    return errors, {"customer": customer}


def stores_and_items(rng, count=40, size=1.0):
    """Each model is better in some stores and on some items, by as much in each."""
    store, item = np.divmod(np.arange(count**2), count)
    luck = rng.normal(0, 0.3, (2, 2, count))
    errors = np.exp(luck[0][:, store] + luck[1][:, item]) * rng.normal(size=(2, count**2))
    return errors * [[1], [size]], {"store": store, "item": item}


def few_stores(rng, rows=400, size=0.5):
    """Four stores, one after another, with errors of very different sizes."""
    store = np.arange(rows) * 4 // rows
    return (1 + store) ** 2 * rng.normal(size=(2, rows)) * [[1], [size]], {"store": store}


def cross_validation(rng, rows=200, folds=5, repeats=10, luck=0.0, ids=True, size=1.0, draw=None):
    """A row's error lasts through the repeats, and each fit may be luckier than another."""
    row, repeat = np.tile(np.arange(rows), repeats), np.arange(repeats).repeat(rows)
    fold = np.concatenate([rng.permutation(rows) % folds for _ in range(repeats)])
    errors = np.array(draw(rng, rows)[0] if draw else rng.normal(size=(2, rows)))[:, row]
    errors += 0.3 * rng.normal(size=errors.shape)
    errors *= np.exp(rng.normal(0, luck, (2, repeats, folds)))[:, repeat, fold] * [[1], [size]]
    columns = {"fold": fold} | ({"repeat": repeat} if repeats > 1 else {})
    columns["actual"] = rng.normal(1000, 300, rows)[row]
    return errors, columns | ({"id": row} if ids else {})


def numbered_fits(rng, counts=False):
    """Repeated folds numbered 0 to 49, with no id. Only the actual values show the copies."""
    errors, columns = cross_validation(rng, ids=False)
    actual = columns["actual"] // 300 if counts else columns["actual"]
    return errors, {"fold": 5 * columns["repeat"] + columns["fold"], "actual": actual}


def random_splits(rng, rows=200, splits=50):
    """Each split tests a fifth of the rows, drawn anew."""
    row = np.concatenate([rng.permutation(rows)[: rows // 5] for _ in range(splits)])
    errors = rng.normal(size=(2, rows))[:, row] + 0.3 * rng.normal(size=(2, len(row)))
    split = np.arange(splits).repeat(rows // 5)
    return errors, {"split": split, "actual": rng.normal(1000, 300, rows)[row]}


def seeds(rng, rows=200, count=5):
    row, seed = np.tile(np.arange(rows), count), np.arange(count).repeat(rows)
    errors = rng.normal(size=(2, rows))[:, row] + 0.3 * rng.normal(size=(2, len(row)))
    errors *= np.exp(rng.normal(0, 0.1, (2, count)))[:, seed]
    return errors, {"id": row, "seed": seed, "actual": rng.normal(1000, 300, rows)[row]}


def daily(rng, rows=1000, memory=0.9, column="sale_date", size=1.0):
    errors = persistent(rng, (2, rows), memory) * [[1], [size]]
    return errors, {column: FIRST_DAY + np.arange(rows)} if column else {}


def beside_other_columns(rng, column="sale_date"):
    """Persistent daily errors, among dates and ids that say nothing about them."""
    errors, columns = daily(rng, column=column)
    rows = errors.shape[1]
    return errors, columns | {
        "effective_date": np.full(rows, FIRST_DAY),
        "expiry_date": FIRST_DAY + rng.integers(2000, 3000, rows),
        "customer_id": rng.integers(0, rows, rows),
    }


def stores_in_turn(rng, stores=20, days=200):
    """One store's days after another's, with persistent errors and no dates."""
    errors = persistent(rng, (2, stores, days), 0.8).reshape(2, -1)
    return errors, {"segment": np.arange(stores).repeat(days)}


def rare_patients(rng, count=200, visits=10):
    """The second model misses 2% of patients by ten times its usual size, at every visit."""
    patient = np.arange(count * visits) % count
    sizes = np.where(rng.random(count) < 0.02, 10, 1) / math.sqrt(0.98 + 0.02 * 100)
    errors = rng.normal(size=(2, len(patient))) * [np.ones(count)[patient], sizes[patient]]
    return errors, {"patient_id": patient}


def unmarked_days(rng, days=100, rows=500):
    """Many rows a day in time order, with a faint shock for each day, and no column to say so."""
    shocks = np.exp(rng.normal(0, 0.1, (2, days))).repeat(rows, axis=1)
    return shocks * rng.normal(size=shocks.shape), {}


def panel(rng, series=40, dates=50, by_series=0.0, by_date=0.0, size=1.0, column="ds"):
    errors = rng.normal(size=(2, series, dates))
    errors += by_series * (rng.normal(size=(2, series, 1)) + persistent(rng, errors.shape, 0.7))
    errors += by_date * persistent(rng, (2, 1, dates), 0.5)
    return _as_panel(errors, size, column)


def even_panel(rng, series=100, dates=100):
    """Series and dates add as much variance as each other."""
    luck = rng.normal(0, 0.2, (2, series, 1)) + rng.normal(0, 0.2, (2, 1, dates))
    return _as_panel(np.exp(luck) * rng.normal(size=luck.shape), 1.0)


def growing(rng, series=100, steps=12, size=0.75, power=0.5, by_date=0.0, walk=False):
    """Errors that grow with the step: by a power of it, or as a random walk."""
    shocks = rng.normal(size=(2, series, steps)) + by_date * rng.normal(size=(2, 1, steps))
    errors = shocks.cumsum(axis=2) if walk else shocks * np.arange(1, steps + 1) ** power
    return _as_panel(errors, size)


def backtest(rng, series=40, cutoffs=6, steps=12):
    """All series share a miss that starts at each cutoff and lasts until the next."""
    shocks = rng.normal(size=(2, series, cutoffs, steps)) + rng.normal(size=(2, 1, cutoffs, 1))
    errors, columns = _as_panel(shocks.reshape(2, series, -1), 1.0)
    days = (columns["ds"] - FIRST_DAY).astype(int)
    return errors, columns | {"cutoff": FIRST_DAY + days // steps * steps - 1}


def _as_panel(errors, size, column="ds"):
    series, date = np.divmod(np.arange(errors[0].size), errors.shape[2])
    time = date if column in ("week", "quarter") else FIRST_DAY + date
    return errors.reshape(2, -1) * [[1], [size]], {"unique_id": series, column: time}


def claims(rng, rows=1000):
    """95% zeros and lognormal claims, with two equally noisy estimates of each risk."""
    risk = rng.lognormal(0, 0.5, rows)
    cost = (rng.random(rows) < 0.05 * risk) * rng.lognormal(0, 1.2, rows)
    return cost - 0.1 * risk * rng.lognormal(0, 0.3, (2, rows)), {}


def rare_misses(rng, rows=200, rmse=1.0):
    """The second model misses 2% of rows by ten times its usual size."""
    sizes = np.where(rng.random(rows) < 0.02, 10, 1) * rmse / math.sqrt(0.98 + 0.02 * 100)
    return [rng.normal(size=rows), sizes * rng.normal(size=rows)], {}


def t3_errors(rng, rows=200):
    return [rng.normal(size=rows), rng.standard_t(3, rows) / math.sqrt(3)], {}


def lognormal_errors(rng, rows=200):
    sizes = rng.lognormal(0, 1, rows) / math.e  # a mean square of 1
    return [rng.normal(size=rows), sizes * rng.choice([-1, 1], rows)], {}


def classifiers(rng, rows=200, share=0.5, visits=1, shared=0.5, noise=1.0, classes=2):
    """Two models' true chances, given what each sees. The second sees `noise` times the noise.

    A patient has one outcome, and each model has its own luck with each patient.
    """
    patient = rng.permutation(rows) // visits
    shares = np.array([1 - share * (classes - 1), *[share] * (classes - 1)])
    y = rng.choice(classes, patient.max() + 1, p=shares)[patient]
    draws = rng.normal(size=(3, rows, classes))
    draws = math.sqrt(0.7) * rng.normal(size=draws.shape)[:, patient] + math.sqrt(0.3) * draws
    draws = math.sqrt(shared) * draws[0] + math.sqrt(1 - shared) * draws[1:]
    columns = {"actual": y} | ({"patient_id": patient} if visits > 1 else {})
    for model, (own, size) in enumerate(zip(draws, (1.0, noise), strict=True)):
        odds = shares * np.exp(1.3 * (1.3 * np.eye(classes)[y] + size * own) / size**2)
        chances = odds / odds.sum(axis=1, keepdims=True)
        columns |= {f"p_m{model}_{at}": chances[:, at] for at in range(classes)}
    return columns


def draw_one_outlier(rng, row_count, error_ratio, outlier):
    """Errors with correlation 0.5. The better model has one error of `outlier`."""
    errors = np.array(scaled(rng, row_count, error_ratio, shared=0.5)[0])
    errors[1, 0] = outlier
    return errors, {}


def draw_rare_outliers(rng, row_count=200):
    """The better model has half the error, but 0.5% of its errors are 5 standard deviations."""
    errors = np.array(scaled(rng, row_count, 0.5, shared=0.5)[0])
    errors[1, rng.random(row_count) < 0.005] = 5
    return errors, {}


def draw_levels(rng, column, level_count, effect=0.0, error_ratio=1.0, row_count=900):
    """Shuffled rows in a few levels. `effect` is the log-scale sd of a model's error in each."""
    levels = rng.permutation(row_count) % level_count
    errors = np.array(scaled(rng, row_count, error_ratio, shared=0.5)[0])
    errors *= np.exp(rng.normal(0, effect, (2, level_count)))[:, levels]
    return errors, {column: FIRST_DAY + levels if column == "date" else levels}


def draw_unequal_levels(rng, column, sizes, effect=0.0):
    """As `draw_levels`, with these numbers of rows."""
    levels = np.arange(len(sizes)).repeat(sizes)
    errors = rng.normal(size=(2, len(levels)))
    errors *= np.exp(rng.normal(0, effect, (2, len(sizes))))[:, levels]
    return errors, {column: FIRST_DAY + levels if column == "date" else levels}


def draw_text_clusters(rng, column, cluster_count, cluster_size):
    """Each model has its own bias in each cluster."""
    clusters = rng.permutation(np.arange(cluster_count).repeat(cluster_size))
    biases = 0.7 * rng.normal(size=(2, cluster_count))
    errors = biases[:, clusters] + rng.normal(size=(2, len(clusters)))
    return errors, {column: np.char.add("g", clusters.astype(str))}


def draw_hourly_rows(rng, day_count=7, shock=1.0, error_ratio=1.0):
    """Each model has its own bias on each calendar day."""
    errors = shock * rng.normal(size=(2, day_count)).repeat(24, axis=1)
    errors += rng.normal(size=errors.shape)
    hours = FIRST_DAY.astype("datetime64[h]") + np.arange(24 * day_count)
    return errors * [[1], [error_ratio]], {"timestamp": hours.astype("datetime64[us]")}


def draw_mlr3_resamples(rng):
    errors, columns = cross_validation(rng)
    iteration = 5 * columns["repeat"] + columns["fold"]
    return errors, {"row_ids": columns["id"], "iteration": iteration, "actual": columns["actual"]}


def draw_vote_fractions(rng, row_count=300):
    """Two seeds of a forest of 100 trees, whose probabilities can be exactly 0 or 1."""
    logits = 3 * rng.normal(size=row_count)
    votes = rng.binomial(100, special.expit(logits + 0.5 * rng.normal(size=(2, row_count))))
    actual = (rng.random(row_count) < special.expit(logits)).astype(int)
    return {"actual": actual, "m0": votes[0] / 100, "m1": votes[1] / 100}


def draw_zipf_labels(rng, row_count, class_count, accuracies=(0.7, 0.7)):
    """Class k has a frequency proportional to 1 / k. A wrong label is uniformly random."""
    frequencies = 1 / np.arange(1, class_count + 1)
    actual = rng.choice(class_count, row_count, p=frequencies / frequencies.sum())
    is_correct = rng.random((2, row_count)) < np.array(accuracies)[:, None]
    labels = np.where(is_correct, actual, rng.integers(0, class_count, (2, row_count)))
    names = np.array([f"c{index}" for index in range(class_count)])
    return {"actual": names[actual], "m0": names[labels[0]], "m1": names[labels[1]]}


def draw_zipf_probabilities(rng, row_count, class_count):
    """Two equally noisy models' probabilities, for the classes that occur."""
    frequencies = 1 / np.arange(1, class_count + 1)
    classes = rng.choice(class_count, row_count, p=frequencies / frequencies.sum())
    actual = np.unique(classes, return_inverse=True)[1]
    logits = 1.5 * np.eye(actual.max() + 1)[actual]
    columns = {"actual": actual}
    for model in ("m0", "m1"):
        probabilities = special.softmax(logits + rng.normal(size=logits.shape), axis=1)
        columns |= {f"p_{model}_{index}": values for index, values in enumerate(probabilities.T)}
    return columns


def draw_classifier_folds(rng, **settings):
    """As `classifiers`, with a column of 5 folds that have no effect."""
    columns = classifiers(rng, **settings)
    return columns | {"fold": np.arange(len(columns["actual"])) % 5}
