MODEL (name hr.salaries, kind FULL, description 'For finance only');

SELECT grade, salary FROM (VALUES ('junior', 50), ('senior', 80)) AS salaries (grade, salary)
