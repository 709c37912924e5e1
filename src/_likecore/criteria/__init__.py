"""What is maximised in place of the plain likelihood: a penalised one, or the marginal one of clusters."""
