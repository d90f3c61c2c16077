"""What the families of learners share: declarations, budgets, measurements and exact truths."""
