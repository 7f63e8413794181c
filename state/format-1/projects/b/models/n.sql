MODEL (name s.n); SELECT v FROM s.m
