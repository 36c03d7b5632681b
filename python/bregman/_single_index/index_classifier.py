"""A classifier of linear scores."""

from .._engine.task import Context
from .._family.classes import Coupling
from .._family.classifier import Classifier
from .index_model import IndexModel


class IndexClassifier(Classifier, IndexModel):
    def _coupling(self, context: Context) -> Coupling:
        return self._family(context).coupling
