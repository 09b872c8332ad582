"""Serves the REST API. Importing a module here declares its routes, and the first that matches wins."""

import importlib
import pkgutil

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
