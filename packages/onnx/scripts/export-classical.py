"""Trains small classical models on made-up data, exports them with default settings, and records what the libraries
themselves predict. It needs scikit-learn, skl2onnx, xgboost, lightgbm and onnxmltools."""

import json
from pathlib import Path

import numpy as np
import onnxmltools
from lightgbm import LGBMClassifier, LGBMRegressor
from onnxmltools.convert.common.data_types import FloatTensorType as BoosterInput
from skl2onnx import convert_sklearn, to_onnx
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from xgboost import XGBClassifier, XGBRegressor

FOLDER = Path(__file__).parent.parent / "test/support/classical"

random = np.random.RandomState(0)
x, rows = (np.round(random.randn(count, 3) * 16).astype("float32") / 16 for count in (48, 6))
x_gaps, rows_gaps = (np.where(random.rand(*each.shape) < 0.25, np.nan, each) for each in (x, rows))
amount = 2 * x[:, 0] + x[:, 1] * x[:, 2]
sign, band = (amount > 0).astype(int), np.digitize(amount, [-1, 1])
words = np.array(["low", "middle", "high"])[band]
records = []


def plain(array):
    return [plain(each) for each in array] if np.ndim(array) else None if array != array else np.array(array).item()


def record(name, model, exported, given, inputs=None):
    (FOLDER / f"{name}.onnx").write_bytes(exported.SerializeToString())
    inputs = inputs or {exported.graph.input[0].name: given}
    entry = {"name": name, "inputs": {key: plain(each) for key, each in inputs.items()}, "predicted": plain(model.predict(given))}
    if hasattr(model, "predict_proba"):
        entry |= {"classes": plain(model.classes_), "probabilities": plain(model.predict_proba(given).astype(float).round(6))}
    records.append(json.dumps(entry))


small = {"n_estimators": 3, "max_depth": 2, "random_state": 0}
for name, model, y in [
    ("linear-regression", LinearRegression(), amount),
    ("logistic-two-classes", LogisticRegression(), sign),
    ("logistic-pipeline", make_pipeline(StandardScaler(), Normalizer(), LogisticRegression()), words),
    ("forest-two-classes", RandomForestClassifier(**small), np.array([-5, 7])[sign]),
    ("forest-regression", RandomForestRegressor(**small), amount),
    ("boosting-two-classes", GradientBoostingClassifier(**small), np.array(["no", "yes"])[sign]),
    ("boosting-three-classes", GradientBoostingClassifier(**small), band),
    ("svm-two-classes", SVC(probability=True, random_state=0), sign),
    ("svm-three-classes", SVC(probability=True, random_state=0), words),
    ("svm-regression", SVR(), amount),
]:
    record(name, model, to_onnx(model.fit(x, y), x[:1]), rows)

leafy = {**small, "min_child_samples": 4, "verbose": -1}
for name, model, y, convert in [
    ("xgboost-two-classes", XGBClassifier(**small), sign, onnxmltools.convert_xgboost),
    ("xgboost-three-classes", XGBClassifier(**small), band, onnxmltools.convert_xgboost),
    ("xgboost-regression", XGBRegressor(**small), amount, onnxmltools.convert_xgboost),
    ("lightgbm-three-classes", LGBMClassifier(**leafy), words, onnxmltools.convert_lightgbm),
    ("lightgbm-regression", LGBMRegressor(**leafy), amount, onnxmltools.convert_lightgbm),
]:
    record(name, model, convert(model.fit(x_gaps, y), initial_types=[("x", BoosterInput([None, 3]))]), rows_gaps)

colours = np.array(["red", "green", "blue"], dtype=object)[band.reshape(-1, 1)]
new_colours = np.array([["blue"], ["red"], ["grey"], ["green"], [""], ["high"]], dtype=object)
columns = ColumnTransformer([("size", SimpleImputer(), [0]), ("colour", OneHotEncoder(handle_unknown="ignore"), [1])])
model = make_pipeline(columns, LogisticRegression()).fit(np.c_[x_gaps[:, :1].astype(object), colours], words)
types = [("size", FloatTensorType([None, 1])), ("colour", StringTensorType([None, 1]))]
table = np.c_[rows_gaps[:, :1].astype(object), new_colours]
record("columns", model, convert_sklearn(model, initial_types=types), table, {"size": rows_gaps[:, :1], "colour": new_colours})

(FOLDER / "predictions.jsonl").write_text("\n".join(records) + "\n")
