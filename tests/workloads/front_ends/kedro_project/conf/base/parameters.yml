strength: 1.0
