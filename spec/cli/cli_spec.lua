local Sandbox = require("spec.support.sandbox")
local projects = require("spec.support.projects")
local registry = require("vlroute.cli.registry")

describe("the command line", function()
  local box = Sandbox.each()

  local function on_terminal(skip, command, answer, env)
    if box:shell("script -qec true /dev/null").status ~= 0 then
      skip("no pseudo-terminal can be had")
    end
    return box:shell(
      ("echo %s | script -qec %s /dev/null"):format(answer, Sandbox.quote('"$VLROUTE" ' .. command)),
      env
    )
  end

  before_each(function()
    box:write(projects.single("pub"))
  end)

  it("has help with examples for every command", function()
    local overview = box:ok("--help").out
    for name in pairs(registry.commands()) do
      assert.matches("\n  " .. name .. " ", overview, 1, true)
      assert.matches("Examples:\n  vlroute ", box:ok(name .. " --help").out, 1, true)
    end
    assert.matches("^vlroute %d+%.%d+%.%d+\n$", box:ok("--version").out)
  end)

  it("exits with 2 on wrong usage, and prints no result", function()
    for _, words in ipairs({
      "",
      "rotues",
      "state",
      "routes a b",
      "routes --nope",
      "routes --format sql",
      "apply --keep-old soon",
      "invalidate",
      "apply --yes --wait=-5",
      "apply --yes --wait 10x",
      "plan --out -",
      "policy test --filter 'a['",
      "rotues --help",
      "routes --dbt-manifest a.json --dbt-manifest b.json",
      "--gateway main routes --gateway other",
      "routes --format json --format text",
      "apply --yes --keep-old 1d --keep-old=7d",
      "run inventory --state a --state b",
      "show --state ''",
      "show --state=",
      "routes -p ' '",
      "routes --gateway ''",
      "apply --yes --rebuild ''",
    }) do
      local result = box:run(words)
      assert.same({ 2, "" }, { result.status, result.out })
    end
    assert.matches("did you mean routes?", box:run("rotues").err, 1, true)
  end)

  it("says what was meant by half a command, or by another tool's flag", function()
    for words, help in pairs({
      ["export"] = "did you mean `state export`?",
      ["version"] = "did you mean `vlroute --version`?",
      ["apply --dry-run"] = "`vlroute plan` shows what an apply would do",
      ["plan --env dev"] = "the environment is an argument, as in `vlroute plan dev`",
    }) do
      assert.equal(help, box:run(words).err:match("\nhelp: (.*)\n"))
    end
  end)

  it("lists the commands for any call for help that names no one command", function()
    for _, words in ipairs({ "help", "-h", "help help", "-p . --help", "state --help", "help policy" }) do
      assert.equal(registry.overview(), box:ok(words).out)
    end
    assert.equal(box:ok("state adopt --help").out, box:ok("help state adopt").out)
    assert.matches("\n   %-p, %-%-project, %-%-paths DIR +A project's folder", box:ok("help plan").out)
  end)

  it("takes flags before the command", function()
    box:write(projects.pair())
    assert.equal(4, #box:json("-p a -p b routes").routes)
    assert.equal("dev", box:json("--keep-old 7d plan dev").environment)
  end)

  it("takes the word after --wait for the environment, unless it is a duration", function()
    assert.equal("dev", box:json("apply --yes --wait dev").environment)
    assert.equal("prod", box:json("apply --yes --wait 10m").environment)
  end)

  it("warns if the environment is a project's folder that lacks its -p", function()
    box:write(projects.pair())
    assert.matches("^warning: b is a project's folder, but here it names the environment", box:ok("routes -p a b").err)
    assert.equal("", box:ok("routes -p a -p ./b b").err)
    assert.equal("", box:ok("routes models").err)
  end)

  it("writes null for what a route lacks, and [] for no actions", function()
    box:write({ ["models/m.sql"] = projects.model("m", nil, "kind EMBEDDED") })
    local out = box:ok("routes --format json").out
    assert.matches('"model":{"catalog":null,"name":"m","schema":null}', out, 1, true)
    assert.matches('"table":null,"view":null', out, 1, true)
    assert.matches('"actions": []', box:ok("plan --format json").out, 1, true)
  end)

  it("lines up its columns, in the order of the models' names", function()
    box:write({ ["models/n.sql"] = projects.model("größe.注文") })
    assert.equal(
      "MODEL       KIND  GATEWAY  STORED IN  PUBLISHED AS\n"
        .. "größe.注文  FULL  main     store      pub.größe.注文\n"
        .. "s.m         FULL  main     store      pub.s.m\n",
      box:ok("routes").out
    )
  end)

  it("has colour only on a terminal, and not with NO_COLOR", function()
    assert.matches("\27%[32mpublish", on_terminal(pending, "plan", "").out)
    assert.not_matches("\27", on_terminal(pending, "plan", "", { NO_COLOR = "1" }).out)
    assert.not_matches("\27", box:ok("plan").out)
  end)

  it("shows a progress bar on a terminal once the work has taken a while", function()
    box:write({
      ["slow.lua"] = [[local tell = require("vlroute.cli.terminal").progress()
      tell("building", 1, 4)
      require("vlroute.native.system").sleep(0.4)
      tell("building", 2, 4)]],
    })
    assert.matches("building +%[#+%-+%] 2/4", on_terminal(pending, "run slow.lua", "").out)
  end)

  it("needs --yes away from a terminal, and asks on one", function()
    box:fails("apply", "--yes")
    assert.matches("publish.*Go ahead%?.*cancelled", on_terminal(pending, "apply", "n").out)
    assert.is_false(box:exists("store.duckdb"))
    assert.equal(0, on_terminal(pending, "apply", "y").status)
    assert.same({ "pub.s.m" }, box:views())
    box:ok("apply") -- nothing to ask about
  end)

  it("fails if its result cannot be written", function()
    box:fails("routes >/dev/full", "cannot be written")
  end)
end)
