local dialects = require("vlroute.dialects")
local variables = require("vlroute.loaders.variables")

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
  end)
end)
