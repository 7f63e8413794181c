local json = require("vlroute.native.json")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local readonly = require("vlroute.policy.readonly")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")

describe("an unknown field", function()
  local function model()
    local reasons = { access = "why", tags = "why" }
    local columns = { a = { tags = {}, unknown = { description = "why" } } }
    return unknown.guard({ schema = "s", name = "m", tags = { daily = true }, columns = columns, unknown = reasons })
  end

  local function error_of(record, field)
    local _, problem = problems.try(function()
      return record[field]
    end)
    return problem and problem.message
  end

  for how, pass in pairs({
    ["the stages"] = function(record)
      return models.extend(models.extend(record, {}), {})
    end,
    ["JSON"] = function(record)
      return unknown.guard(json.decode(json.encode(record)))
    end,
    ["a policy's copy for `inherited`"] = function(record)
      return readonly.unwrap(tables.merge(record))
    end,
  }) do
    it("is an error for a bundled hook after " .. how, function()
      local passed = pass(model())
      assert.equal("cannot know access of s.m: why", error_of(passed, "access"))
      assert.equal("cannot know tags.pii of s.m: why", error_of(passed.tags, "pii"))
      assert.equal("cannot know columns.a.description of s.m: why", error_of(passed.columns.a, "description"))
      assert.is_true(passed.tags.daily)
      assert.is_nil(passed.secure)
      assert.is_nil(unknown.peek(passed, "access"))
      assert.is_nil(unknown.peek(passed, "tags").pii)
      assert.equal("m", unknown.peek(passed, "name"))
    end)
  end

  it("leaves the metadata hash as it was", function()
    local known = { gateway = "g", description = "@text()", tags = { a = true } }
    local marked = unknown.guard(tables.merge(known, { unknown = { description = "x", owner = "x", tags = "x" } }))
    assert.equal(models.metadata_hash(known), models.metadata_hash(marked))
  end)
end)
