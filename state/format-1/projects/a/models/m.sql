MODEL (name s.m, kind FULL, owner ann, tags (gold), description 'Größe'); SELECT v + 1 AS v FROM s.inner_one
