MODEL (name s.seed, kind SEED (path 'seed.csv'));
