"""Results for other people and programs: saved files, tables, pages and the validation appendix."""
