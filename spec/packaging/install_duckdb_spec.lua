local Sandbox = require("spec.support.sandbox")

describe("tools/install-duckdb", function()
  local box = Sandbox.each()

  local function install(tarball)
    return box:shell(Sandbox.quote(Sandbox.ROOT .. "/tools/install-duckdb") .. " lib", { DUCKDB_TARBALL = tarball })
  end

  it("refuses a package that is not the pinned one", function()
    box:write({ ["package/libduckdb.so"] = "not DuckDB" }):shell("tar -czf other.tgz package")
    local result = install("other.tgz")
    assert.equal(1, result.status)
    assert.matches("other.tgz does not have the SHA-256", result.err, 1, true)
    assert.is_false(box:exists("lib"))
  end)

  it("says how to get a package that is missing", function()
    local result = install("absent.tgz")
    assert.equal(1, result.status)
    assert.matches("absent.tgz does not exist\nhelp: run `npm pack", result.err, 1, true)
  end)
end)
