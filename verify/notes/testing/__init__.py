"""Whether two sides agree, by the core's reference evaluator, and if not, under what condition or edit."""
