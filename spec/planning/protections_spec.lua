local protections = require("vlroute.planning.protections")

describe("a view that moves to a name which is in use", function()
  local NEW, OLD = { id = "new", schema = "s", name = "new" }, { id = "old", schema = "s", name = "old" }

  local function needed(there, brought, joins)
    local listed = { new = { protections = there }, old = { protections = brought, joins_protections = joins } }
    return protections.of(NEW, { listed = listed, old_names = { new = { OLD } } })
  end

  it("has the protections of whichever name has all of the other's", function()
    local few = { tags = { "a" }, clauses = "", columns = { "id", "x" } }
    local many = { tags = { "b", "a" }, clauses = " WITH POLICY p", is_secure = true, columns = { "id" } }
    assert.same(
      { many, many, few, few },
      { needed(few, many), needed(many, few), needed(nil, few), (needed(few, nil)) }
    )
  end)

  it("is refused if each has one that the other lacks, unless the engine joins them", function()
    local why = "it would need the protections of both s.new and s.old"
    assert.same({ nil, why }, { needed({ tags = { "a" } }, { tags = { "b" } }) })
    assert.same({ nil, why }, { needed({ labels = { k = "1" } }, { labels = { k = "2" } }) })
    assert.same({ oid = "2" }, needed({ oid = "1" }, { oid = "2" }, true))
  end)

  it("loses none of the protections of two names that it leaves, even if the engine joins them", function()
    local OLDER = { id = "older", schema = "s", name = "older" }
    local function of_both(options, older_options)
      local listed = {
        old = { protections = { oid = "1", options = options }, joins_protections = true },
        older = { protections = { oid = "2", options = older_options }, joins_protections = true },
      }
      return protections.of(NEW, { listed = listed, old_names = { new = { OLD, OLDER } } })
    end
    assert.equal("a='true'", of_both("a='true'", "a='true'").options)
    assert.same({ nil, "it would need the protections of both s.old and s.older" }, { of_both("a='true'", "b='true'") })
  end)
end)
