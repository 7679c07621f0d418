"""`btr`: the agent of Beyond the Rainbow."""
