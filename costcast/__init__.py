"""Monthly forecasts of construction prices, project costs, durations and risks."""

# Each name in __init__.pyi is imported on first use, so that a command loads only the libraries it needs.
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
