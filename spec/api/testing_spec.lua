local testing = require("vlroute").testing

describe("a made-up project", function()
  local function project(grants)
    return testing.project({
      models = { ["s.people"] = {}, ["s.plain"] = {}, ["s.staging"] = {} },
      files = {
        ["policies/publishing.lua"] = [[
          return {
            views = function(model)
              local people = { { hide = { "ssn" } }, { key = "eu", schema = "eu", where = "region = 'eu'" } }
              return ({ people = people, staging = {} })[model.name]
            end,
            grants = function(route, ctx) ]] .. grants .. " end }",
      },
    })
  end

  it("lists every view, and each one's shape", function()
    local made = project("")
    assert.same({ "published.eu.people", "published.s.people", "published.s.plain" }, made:views())
    assert.same({
      { key = "main", view = "published.s__dev.people", hide = { "ssn" } },
      { key = "eu", view = "published.eu__dev.people", where = "region = 'eu'" },
    }, made:published("s.people", "dev"))
    assert.same({}, made:published("s.staging"))
  end)

  it("gives the grants of one view, though its engine has none", function()
    local made = project("return ctx.environment.is_prod and { select = { route.key, 'bi' } } or nil")
    assert.same({ select = { "bi", "eu" } }, made:grants("published.eu.people"))
    assert.same({ select = { "bi", "main" } }, made:grants("s.plain"))
    assert.same({}, made:grants("s.plain", "dev"))
    assert.error_matches(function()
      made:grants("s.people")
    end, "its model has published.s.people and published.eu.people")
  end)

  it("raises the fault of the hook grants", function()
    assert.error_matches(function()
      project("return { select = 'bi' }"):grants("s.plain")
    end, "the hook grants gave no usable answer")
  end)
end)
