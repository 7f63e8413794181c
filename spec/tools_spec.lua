-- The scripts that run the other specs and the checks must not lose a failure.
local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")

describe("tools/test", function()
  local box = Sandbox.each()

  -- A checkout that needs neither installing nor building, with a spec of each part.
  before_each(function()
    for _, name in ipairs({ "tools/test", "spec/run.lua", "spec/support/reporter.lua", "spec/packages.txt" }) do
      box:write({ [name] = fs.read(name) })
    end
    box:write({
      ["tools/setup"] = "",
      ["tools/build"] = "",
      [".ci/servers/trino"] = "",
      ["spec/lifecycle/a_spec.lua"] = 'it("a", function() end) it("b #slow", function() end) pending("c")',
      ["spec/engines/b_spec.lua"] = 'it("d #trino #slow", function() end) it("e #postgres", function() end)',
    })
    assert.equal(0, box:shell('chmod +x tools/*; mkdir build; ln -s "$VLROUTE" build/vlroute').status)
  end)

  it("runs each spec once, but for the excluded", function()
    assert.same({ status = 0, out = "skipped: c\n4 passed, 0 failed, 1 skipped\n", err = "" }, box:shell("tools/test"))
    assert.matches("\n2 passed, 0 failed", box:shell("tools/test --exclude-tags=slow").out)
  end)

  for _, case in ipairs({
    { "a spec fails", 'error("no")', "FAILED x\n" },
    { "a process is killed", 'os.execute("kill -KILL $PPID")', "FAILED spec/x_spec.lua: .* status 137" },
    { "a process leaves early", "os.exit(0)", "FAILED spec/x_spec.lua: .* status 0" },
    {
      "a process fails after its last spec",
      'require("busted").subscribe({ "exit" }, function() os.exit(23) end)',
      "FAILED spec/x_spec.lua: .* status 23",
    },
  }) do
    it("fails if " .. case[1], function()
      local result =
        box:write({ ["spec/x_spec.lua"] = ('it("x", function() %s end)'):format(case[2]) }):shell("tools/test")
      assert.equal(1, result.status)
      assert.matches(case[3] .. ".*\n%d passed, 1 failed, 1 skipped\n$", result.out)
    end)
  end
end)

describe(".ci/side-by-side", function()
  local box = Sandbox.each()

  it("keeps each command's output together, and ends with those that failed", function()
    local script = Sandbox.quote(Sandbox.ROOT .. "/.ci/side-by-side")
    local result = box:shell(script .. " 'echo a >&2; exit 255' 'kill $$' 'echo b'")
    assert.equal(1, result.status)
    assert.matches("^\n== echo a[^\n]*\na\n\n== kill.*\n== echo b[^\n]*\nb\n", result.out)
    assert.matches("\nFAILED: echo a >&2; exit 255\nFAILED: kill %$%$\n$", result.out)
    assert.equal(0, box:shell(script .. " true true true").status)
  end)
end)
