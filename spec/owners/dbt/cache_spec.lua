local Reader = require("vlroute.owners.dbt.reader")
local Sandbox = require("spec.support.sandbox")
local fs = require("vlroute.base.fs")
local generate = require("spec.generated.dbt.project")
local json = require("vlroute.native.json")
local lfs = require("lfs")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local trials = require("spec.generated.trials")
local vlroute = require("vlroute")

local PROJECT = {
  ["dbt_project.yml"] = "name: shop\nprofile: shop\nvars: {area: north, list: [a]}\nmodels: {shop: {+tags: x}}\n",
  ["profiles.yml"] = "shop: {target: prod, outputs: {prod: {type: duckdb, path: wh.duckdb, schema: main}}}\n",
  ["vlroute.yaml"] = "gateways: {prod: {virtual_layer_catalog: published}}\n",
  ["models/a.sql"] = "{{ config(schema='one') }} select 1",
  ["models/b.sql"] = "select 1",
  ["models/c.sql"] = "select 1",
  ["models/both.yml"] = "models: [{name: a}, {name: b, config: {alias: bee}}]\n",
}

describe("the cache of a dbt project's files", function()
  if require("vlroute.native.bundle").runtime then
    return pending("is not used with VLROUTE_RUNTIME, whose bundled policies may have been edited")
  end
  local box = Sandbox.each()

  -- Gives the routes and the problems as text, the paths of the files that were read for nodes, and if all is well.
  local function routes(cache, env, environment)
    local told, paths, read = {}, {}, Reader.read
    function Reader.read(reader, files, ...)
      for _, file in ipairs(files) do
        paths[#paths + 1] = file.path
      end
      return read(reader, files, ...)
    end
    local result, _, raised = problems.try(vlroute.routes, {
      projects = { box.path },
      environment = environment,
      cache = cache and box:file(".cache"),
      env = env or {},
      on_warning = function(problem)
        told[#told + 1] = problem
      end,
    })
    Reader.read = read
    return json.encode({ result = result, warnings = told, errors = raised }, 3), paths, not (raised or told[1])
  end

  -- Gives the paths that the cached run read.
  local function assert_as_cold(env)
    local cached, paths = routes(true, env)
    assert.equal(routes(false, env), cached)
    table.sort(paths)
    return paths
  end

  describe("in a small project", function()
    before_each(function()
      box:write(PROJECT)
      assert.equal(4, #assert_as_cold())
    end)

    it("has nothing read again if nothing has changed", function()
      assert.same({}, assert_as_cold())
    end)

    it("has an edited model read again, and those that share its property file", function()
      box:edit("models/c.sql", "1", "2")
      assert.same({ "models/c.sql" }, assert_as_cold())
      box:edit("models/a.sql", "one", "two")
      assert.same({ "models/a.sql", "models/b.sql", "models/both.yml" }, assert_as_cold())
    end)

    it("follows an entry from one model to another, and its file's removal", function()
      box:edit("models/both.yml", "name: b", "name: c")
      assert.equal(4, #assert_as_cold())
      os.remove(box:file("models/both.yml"))
      assert.same({ "models/a.sql", "models/c.sql" }, assert_as_cold())
    end)

    it("lets a file stand for the latest version once that version's own file is gone", function()
      box:write({ ["models/c_v2.sql"] = "select 2", ["models/c.yml"] = "models: [{name: c, versions: [{v: 2}]}]" })
      assert_as_cold()
      os.remove(box:file("models/c_v2.sql"))
      assert.same({ "models/c.sql", "models/c.yml" }, assert_as_cold())
    end)

    it("follows a source's override in another file", function()
      box:write({ ["models/raw.yml"] = "sources: [{name: raw, tables: [{name: t}]}]" })
      assert_as_cold()
      box:write({ ["models/over.yml"] = "sources: [{name: raw, overrides: shop, schema: moved}]" })
      assert.same({ "models/over.yml", "models/raw.yml" }, assert_as_cold())
    end)

    it("remembers a variable that only a file that is not read again asks for", function()
      box:write({ ["models/c.sql"] = "{{ config(alias=env_var('NAME')) }}" })
      assert_as_cold({ NAME = "x" })
      box:edit("models/a.sql", "one", "two")
      assert_as_cold({ NAME = "x" })
      assert.equal(4, #assert_as_cold({ NAME = "y" }))
    end)

    it("sees that one model has spoiled a variable for another", function()
      box:write({ ["models/c.sql"] = "{{ config(alias=var('list')[0]) }}" })
      assert_as_cold()
      box:write({ ["models/a.sql"] = "{% do var('list').append(1) %}{{ config(schema='one') }}" })
      assert_as_cold()
      assert.matches("other models see too", (routes(true)))
    end)

    it("lets no model spoil a variable for one before it", function()
      box:write({
        ["vlroute.yaml"] = "variables: {names: [x]}",
        ["models/a.sql"] = "{{ config(alias=var('names')[0]) }}",
        ["models/c.sql"] = "{% do var('names').append(1) %}{{ config(schema='two') }}",
      })
      assert_as_cold()
      assert.is_true(select(3, routes(true)))
    end)

    it("sees an edit to catalogs.yml", function()
      box:write({
        ["profiles.yml"] = "shop: {target: prod, outputs: {prod: {type: snowflake, database: wh, schema: main}}}\n",
        ["catalogs.yml"] = "catalogs: [{name: lake, write_integrations: [{name: i, catalog_database: one}]}]",
        ["models/c.sql"] = "{{ config(catalog_name='lake') }}",
      })
      assert_as_cold()
      assert.same({}, assert_as_cold())
      box:edit("catalogs.yml", "one", "two")
      assert.equal(4, #assert_as_cold())
    end)

    it("keeps no secret, and no hash of one", function()
      local before = box:shell("cat .cache/*").out
      box:write({ ["models/c.sql"] = "{{ config(tags=env_var('SHOP_PASSWORD'), alias=env_var('SHOP_KEY')) }}" })
      assert_as_cold({ SHOP_PASSWORD = "pass-of-the-shop", SHOP_KEY = "key_of_the_shop" })
      assert.equal(before, box:shell("cat .cache/*").out)
    end)
  end)

  local function path_of(random, pattern)
    local paths = tables.filter(fs.list(box.path), function(path)
      return path:find(pattern or "") and not path:find("^%.cache/")
    end)
    return paths[1] and random:pick(paths) or "dbt_project.yml"
  end

  -- Keeps the file's size and its time.
  local function change_a_letter(random, path)
    local text, time = box:read(path), lfs.attributes(box:file(path), "modification")
    local at = text:find("%w['\"]?[\n,)}]", random:number(#text + 1)) or text:find("%w")
    box:write({ [path] = at and text:sub(1, at - 1) .. random:pick({ "q", "7" }) .. text:sub(at + 1) })
    lfs.touch(box:file(path), time, time)
  end

  local function in_a_file(pattern, edit)
    return function(random)
      edit(random, path_of(random, pattern))
    end
  end

  -- It changes no route, but has the file read again without the others.
  local add_a_line = in_a_file("/.*%.%a+l$", function(_, path)
    box:write({ [path] = box:read(path) .. "\n" })
  end)

  local EDITS = {
    in_a_file("%.sql$", change_a_letter),
    in_a_file("%.ya?ml$", change_a_letter),
    in_a_file("macro.*%.sql$", change_a_letter),
    in_a_file("dbt_project%.yml$", change_a_letter),
    in_a_file("^profiles%.yml$", change_a_letter),
    in_a_file(nil, change_a_letter),
    in_a_file("/", function(_, path)
      os.remove(box:file(path))
    end),
    in_a_file("/", function(random, path)
      local folder = random:maybe(50, { fs.folder(path_of(random, "/")) }) or fs.folder(path)
      local name = random:maybe(50, { "renamed_" }) or ""
      os.rename(box:file(path), box:file(folder .. "/" .. name .. fs.name(path)))
    end),
    in_a_file("%.sql$", function(random, path)
      local config =
        random:pick({ "alias='other'", "enabled=false", "schema=env_var('DBT_AREA')", "schema=var('area')" })
      box:write({ [path] = ("%s{{ config(%s) }}"):format(box:read(path), config) })
    end),
    in_a_file("%.sql$", function(random, path)
      box:write({ [("%s/new_%d.%s"):format(fs.folder(path), random:number(3), random:pick({ "sql", "csv" }))] = "a" })
    end),
    in_a_file("%.[sc][qs][lv]$", function(random, path)
      local section, number = random:pick({ "models", "models", "seeds", "snapshots" }), random:number(3)
      local text = ("%s: [{name: '%s', config: {schema: s%d}}]"):format(section, fs.stem(path), number)
      box:write({ [("%s/more_%d.yml"):format(fs.folder(path), number)] = text })
    end),
    function(random, case)
      case.env.DBT_AREA = random:pick({ "East", "West" })
    end,
    function(random)
      local settings = { variables = { area = random:maybe(50, { "Up", "Down" }) } }
      settings.gateways = random:maybe(50, { { prod = { publish = { exclude = { "tag:d*", "access:public" } } } } })
      box:write({ ["vlroute.yaml"] = json.encode(settings) })
    end,
    function(random)
      local policy = box:file("policies/precedence.lua")
      if not os.remove(policy) and random:chance(30) then
        box:write({ ["policies/precedence.lua"] = "return { published_catalog = function() return 'own' end }" })
      end
    end,
  }

  it("gives what a cold run gives after any edit", function()
    local partial, seeds = 0, tonumber(os.getenv("VLROUTE_SEEDS")) or 12
    for seed = 1, seeds do
      local random = trials.random(seed)
      local case = generate(random, true)
      case.files["policies/dbt.lua"] = nil
      for i = 1, seed % 4 == 0 and 60 or 0 do -- so many that the cache is not written for each edit
        case.files[("models/filler/f%d.sql"):format(i)] = "select 1"
      end
      box:remove()
      box:reset()
      box:write(case.files)
      for step = 1, 30 do
        local cached, read = routes(true, case.env, case.target)
        local cold, all, is_well = routes(false, case.env, case.target)
        assert.equal(cold, cached, ("seed %d, step %d"):format(seed, step))
        partial = partial + (read[1] and #read < #all and 1 or 0)
        if not is_well then
          box:write(case.files) -- which undoes most of it
        end
        local edit = step % 3 == 0 and add_a_line or random:pick(EDITS)
        edit(random, case)
      end
    end
    assert.is_true(partial > 2 * seeds, "too few runs took only a part from the cache: " .. partial)
  end)
end)
