"""How reality departs from a simulator. Evidence over time takes one of these as a part."""
