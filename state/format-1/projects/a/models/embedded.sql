MODEL (name s.inner_one, kind EMBEDDED); SELECT v FROM s.seed
