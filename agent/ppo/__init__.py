"""`ppo`: proximal policy optimisation with an LSTM, on pictures or dictionaries."""
