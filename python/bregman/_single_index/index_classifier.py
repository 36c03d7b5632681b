"""A classifier of linear scores."""

from .._family.classifier import Classifier
from .index_model import IndexModel


class IndexClassifier(Classifier, IndexModel):
    pass
