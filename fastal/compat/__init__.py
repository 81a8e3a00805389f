"""fastal's strategies in other libraries' protocols.

Import the module for yours: ``skactiveml``, ``modal`` or ``small_text``.
"""
