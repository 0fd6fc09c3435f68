"""Classifies the wines that ship with scikit-learn (the UCI "Wine" set, by M. Forina et al.)."""

from kedro.pipeline import Node, Pipeline
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def split():
    x, held_x, y, held_y = train_test_split(*load_wine(return_X_y=True), random_state=0)
    return (x, y), (held_x, held_y)


def fit(training, strength):
    return make_pipeline(StandardScaler(), LogisticRegression(C=strength)).fit(*training)


def score(model, held_out):
    print("accuracy", model.score(*held_out))


def register_pipelines():
    nodes = [
        Node(split, None, ["training", "held_out"], name="split"),
        Node(fit, ["training", "params:strength"], "model", name="fit"),
        Node(score, ["model", "held_out"], None, name="score"),
    ]
    return {"__default__": Pipeline(nodes)}
