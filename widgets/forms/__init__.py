"""The forms through which a view takes a study, a survey or a fit."""
