"""Write doctor_visits.csv: held-out predictions of three models on the RAND health insurance data.

Needs statsmodels and scikit-learn. Run it from anywhere: python examples/make_doctor_visits.py
"""

from pathlib import Path

from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import PoissonRegressor
from sklearn.model_selection import GroupShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.datasets import randhie

MODELS = {
    "poisson_glm": make_pipeline(StandardScaler(), PoissonRegressor(alpha=0)),
    "boosted_mean": HistGradientBoostingRegressor(
        loss="poisson", max_depth=3, learning_rate=0.05, random_state=0
    ),
    "boosted_median": HistGradientBoostingRegressor(
        loss="absolute_error", max_depth=3, learning_rate=0.05, random_state=0
    ),
}

people = randhie.load_pandas().data
visits, features = people["mdvis"], people.drop(columns="mdvis")

# A person's years are consecutive rows with the same features. They are held out together, or
# the boosted models would recognise the person.
person = (features != features.shift()).any(axis=1).cumsum()
split = GroupShuffleSplit(n_splits=1, test_size=0.2, random_state=0)
train, test = next(split.split(features, groups=person))

held_out = people.iloc[test]
health = held_out[["hlthg", "hlthf", "hlthp"]].to_numpy() @ [1, 2, 3]
table = held_out[[]].assign(
    person_id=person.iloc[test],
    health=[("excellent", "good", "fair", "poor")[int(grade)] for grade in health],
    actual=visits.iloc[test],
)
for name, model in MODELS.items():
    model.fit(features.iloc[train], visits.iloc[train])
    table[name] = model.predict(features.iloc[test]).round(3)
table.to_csv(Path(__file__).with_name("doctor_visits.csv"), index=False, lineterminator="\n")
