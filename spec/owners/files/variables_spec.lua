local dialects = require("vlroute.model.dialects")
local variables = require("vlroute.owners.files.variables")

describe("SQLMesh's variables", function()
  local SCOPE = { word = "abc", quote = "it's", spaced = "x y", minus = -1, no = false, list = { 1, "a" } }

  local function render(text)
    return variables.render(text, dialects.get("duckdb"), SCOPE)
  end

  for _, case in ipairs({
    { "@word, @WORD", "'abc', 'abc'" },
    { "@quote", "'it''s'" },
    { "1-@minus", "1-(-1)" },
    { "@no", "FALSE" },
    { "@list", "[1, 'a']" },
    { "@word.t_@{word}", "abc.t_abc" },
    { '@@version, "a@@word", s.@x_@word', '@@version, "a@word", s.x_abc' },
    { "s.@{spaced}", 's."x y"' },
    { "@VAR('word').@VAR('absent', 'x y')", 'abc."x y"' },
    { "@'a_@{quote}'", "'a_it''s'" },
    { "@VAR('no', 1), @VAR('absent', @word), @VAR('absent')", "FALSE, 'abc', NULL" },
    { "'@word' /* @word */ || \"me@home\"", "'@word' /* @word */ || \"me@home\"" },
  }) do
    it(("renders %s as %s"):format(case[1], case[2]), function()
      assert.same({ case[2] }, { render(case[1]) })
    end)
  end

  it("names the first variable or macro that has no value", function()
    assert.same({ "'abc', @absent, @other", "@absent" }, { render("@word, @absent, @other") })
    assert.equal("@STAR", select(2, render("@STAR(t)")))
    assert.equal("@IF", select(2, render("@IF(TRUE, a, b)")))
  end)

  describe("in a property's @IF", function()
    local function property(text)
      return variables.render_property(text, dialects.get("duckdb"), SCOPE)
    end

    for condition, chosen in pairs({
      ["@word = 'abc'"] = "a",
      ["@word <> 'abc' OR @word != 'abc'"] = "b",
      ["@quote = 'it''s' and not @no"] = "a",
      ["@minus < 0 AND (@minus >= 0 OR @no = 0)"] = "a",
      ["@word IN ('abcd')"] = "b",
      ["@word NOT IN ('x', 'y')"] = "a",
      ["@VAR('absent', 'x') = 'x'"] = "a",
      ["'1' = 1"] = "b",
      ["'false'"] = "a",
      ["''"] = "b",
    }) do
      it(("choose %s for %s"):format(chosen, condition), function()
        assert.same({ chosen }, { property(("@IF(%s, a, b)"):format(condition)) })
      end)
    end

    it("choose a part of a name, or another @IF", function()
      assert.same({ "abc.t" }, { property("@IF(@no, x, @word).t") })
      assert.same({ "s.t_abc" }, { property("@IF(@no, @absent, @IF(TRUE, s.t_@{word}))") })
    end)

    it("are not guessed at", function()
      for _, condition in ipairs({ "word = 'abc'", "LOWER(@word) = 'a'", "NULL <> 1", "@word < 1", "1 1", "1 IN @list" }) do
        assert.equal("@IF", select(2, property(("@IF(%s, a, b)"):format(condition))), condition)
      end
      assert.equal("@IF", select(2, property("@IF(@no, a)")))
      assert.equal("@absent", select(2, property("@IF(@absent, a, b)")))
    end)
  end)
end)
