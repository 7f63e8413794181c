local dotenv = require("vlroute.formats.dotenv")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

local function load(text, env)
  local report = problems.report()
  env = env or {}
  dotenv.load(text, ".env", env, report)
  return env, tables.map(report.warnings, problems.format)
end

describe("a .env file", function()
  it("has bare values, with comments after a space", function()
    local env, warnings = load("# about\n\n  A = one two  # three\nexport B=x#y\nC=\nD\nE=a=b")
    assert.same({ A = "one two", B = "x#y", C = "", E = "a=b" }, env)
    assert.same({}, warnings)
  end)

  it("has quoted values, which may span lines", function()
    assert.same({ A = 'a\n"b" # c', B = "\\n it's\nD=1", C = "é" }, (load([[
A="a\n\"b\" # c" # d
B='\n it\'s
D=1'
C="é"]])))
  end)

  it("puts in other variables, and sets its own over them", function()
    assert.same({ A = "old/x", B = "old/x $A 5%" }, (load("A=${A}/${NO:-x}${NO}\nB=${A} $A 5%", { A = "old" })))
  end)

  it("skips a line that it cannot read, and does not show it", function()
    local env, warnings = load('A="1\n2"\nmy secret\nB=2\nC="open')
    assert.same({ A = "1\n2", B = "2" }, env)
    assert.equal(2, #warnings)
    assert.matches("^warning: .env:3: this line is skipped\n", warnings[1])
    assert.matches("^warning: .env:5:", warnings[2])
  end)
end)
