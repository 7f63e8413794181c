local ignore = require("vlroute.formats.ignore_patterns")

describe("ignore_patterns", function()
  for _, case in ipairs({
    { "*_old.sql", ignores = "models/a/b_old.sql", keeps = "models/a_old.sql.py" },
    { "models/tmp/**", ignores = "models/tmp/a/b.sql", keeps = "models/tmp2/b.sql" },
    { "draft/*", ignores = "models/draft/a.sql", keeps = "models/draft/deep/a.sql" },
    { "**/x?.sql", ignores = "models/x1.sql", keeps = "models/x12.sql" },
    { "[!a-c].sql", ignores = "models/d.sql", keeps = "models/b.sql" },
    { "[^a].sql", ignores = "models/a.sql", keeps = "models/b.sql" },
    { "a/b/**/c/*.sql", ignores = "models/a/b/b/c/c/x.sql", keeps = "models/a/c/b/c/x.sql" },
    { "a+(%).sql", ignores = "models/a+(%).sql", keeps = "models/aa.sql" },
  }) do
    it(case[1] .. " ignores " .. case.ignores, function()
      assert.is_true(ignore({ case[1] })(case.ignores))
      assert.is_false(ignore({ case[1] })(case.keeps))
    end)
  end

  it("leaves out notebooks' checkpoints, unless there is a list", function()
    assert.is_true(ignore(nil)("models/.ipynb_checkpoints/a.sql"))
    assert.is_false(ignore({})("models/.ipynb_checkpoints/a.sql"))
  end)
end)
