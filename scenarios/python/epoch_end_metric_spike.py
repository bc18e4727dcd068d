"""Lightning #7498: before 1.3.0, an epoch-end hook keeps a result record for every step."""

from common import Regression, fit


class Hooked(Regression):
    def on_train_epoch_end(self, *unused: object) -> None:
        pass


fit(Hooked, steps=200)
