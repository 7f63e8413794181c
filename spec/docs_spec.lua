local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local manual = require("spec.support.manual")

local function pages()
  local found = { fs.is_file("README.md") and "README.md" or nil }
  for _, folder in ipairs({ "docs", "examples" }) do
    for _, path in ipairs(fs.list(folder)) do
      found[#found + 1] = path:find("%.md$") and fs.join(folder, path) or nil
    end
  end
  return found
end

describe("the examples", function()
  for _, page in ipairs(pages()) do
    for _, blocks in ipairs(manual.sessions(manual.blocks(fs.read(page), page))) do
      it("work from " .. blocks[1].place, function()
        local skipped = manual.run(blocks)
        if skipped then
          pending(skipped)
        end
      end)
    end
  end
end)

describe("the manual", function()
  it("has no dead link", function()
    local box <close> = Sandbox.new()
    local check = ("run %s/spec/support/dead_links.lua "):format(Sandbox.quote(Sandbox.ROOT))
    box:ok(check .. Sandbox.quote(Sandbox.ROOT))
    box:write({
      ["README.md"] = "[a](docs/a.md#the-keys) [b](docs/a.md#gone) [c](c)",
      ["docs/a.md"] = "## The `keys`\n",
    })
    assert.equal("README.md: docs/a.md#gone\nREADME.md: c\n", box:run(check .. ".").out)
  end)
end)

describe("the runner of examples", function()
  local function run(text)
    return manual.run(manual.blocks(text:gsub("~", "`"), "page.md"))
  end

  local function fails(text, fragment)
    local ok, fault = pcall(run, text)
    assert.is_false(ok)
    assert.matches(fragment, fault, 1, true)
  end

  it("carries files, the folder and variables from block to block", function()
    run("~~~sh\nmkdir a; cd a; export X=1\n~~~\n~~~text file=b\nhi\n~~~\n~~~console\n$ echo $X; cat ../a/b\n1\nhi\n~~~")
  end)

  it("fails for a wrong status, wrong output, bad syntax and an unknown word", function()
    fails("~~~sh\nfalse\ntrue\n~~~", "page.md:1: exit status 1")
    fails("~~~sh status=1\ntrue\n~~~", "exit status 0")
    fails("~~~console\n$ echo a b\nb ... a\n~~~", "lacks: b ... a")
    fails("~~~lua\nlocal =\n~~~", "page.md:1")
    fails("~~~yaml\na: [\n~~~", "not valid YAML")
    fails("~~~json\n{\n~~~", "page.md:1")
    fails("~~~sh manul\n~~~", "cannot say manul")
  end)

  it("stops where something that it needs is missing", function()
    assert.equal("page.md:1 needs NO_SUCH_VARIABLE", run("~~~sh needs=bash,NO_SUCH_VARIABLE\nfalse\n~~~"))
  end)
end)
