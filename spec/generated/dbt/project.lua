-- Generates a small dbt project with odd but legal settings.
local Package = require("spec.generated.dbt.package")
local macros = require("spec.generated.dbt.macros")
local tables = require("vlroute.base.tables")
local words = require("spec.generated.dbt.words")
local written = require("spec.generated.dbt.written")

local function profile(random, targets)
  local outputs = {}
  for _, name in ipairs(targets) do
    local schemas = { "analytics", "dbt_Ann", "{{ env_var('DBT_AREA') }}", "{{ env_var('DBT_UNSET', 'ci') }}_7" }
    outputs[name] = {
      type = "duckdb",
      path = random:pick({ "warehouse.duckdb", "Lake_1.db", "my-dw.v2.duckdb", "{{ env_var('DBT_AREA') }}.duckdb" }),
      schema = random:maybe(85, schemas),
      threads = random:maybe(50, { 4, "{{ env_var('DBT_UNSET', '8') | as_number }}" }),
    }
  end
  return { target = targets[1], outputs = outputs }
end

local function add_naming(random, package, percents, has_package)
  for part, percent in tables.sorted(percents) do
    if random:chance(percent) then
      local file = random:pick({ "get_custom_", "naming/" }) .. part .. ".sql"
      package:write(package:path("macro") .. file, macros.naming(random, part, has_package, package.names_for_all))
    end
  end
end

local function add_package(random, project, root)
  local folder = random:maybe(20, { "vendor/dbt" })
  root.config["packages-install-path"] = folder
  local kit = Package.new(random, project, "kit", (folder or "dbt_packages") .. random:pick({ "/kit/", "/dbt-kit/" }))
  kit.config.vars = random:maybe(50, { { area = "Kit" }, { kit = { area = "Scoped", level = 1 } } })
  kit:write(kit:path("macro") .. "label.sql", macros.PACKAGE)
  kit.names_for_all = random:chance(25)
  add_naming(random, kit, { schema = kit.names_for_all and 100 or 25, alias = 10 }, true)
  kit:add_nodes(random:number(2))
  kit:write_yaml()
  project.files[random:pick({ "packages.yml", "dependencies.yml" })] = "packages:\n  - local: ../kit\n"
  local last = kit.fqns[#kit.fqns]
  if last.type == "model" and random:chance(30) then
    root:replace(last)
  end
  if random:chance(60) then
    root:configure(kit)
  end
  if random:chance(50) then
    root:write(root:path("macro") .. "label.sql", "{% macro default__label(name) %}own_{{ name }}{% endmacro %}")
    root.config.dispatch = random:maybe(60, {
      { { macro_namespace = "kit", search_order = { root.name, "kit" } } },
      { { macro_namespace = "kit", search_order = { "kit", root.name } } },
    })
  end
  if kit.names_for_all then
    tables.add_to(root.config, "dispatch", { macro_namespace = "dbt", search_order = { root.name, "kit", "dbt" } })
  end
end

-- Adds files that dbt passes over, and some that only look so.
local function add_strays(random, project, root)
  local folder = root:path("model")
  for _, name in ipairs({ "drafts/idea.sql", "drafts/keep.sql", "x/old_copy.sql", ".hidden.sql", "~lock.sql", "UP.SQL" }) do
    project.files[folder .. name] = random:maybe(50, { "select 1" })
  end
  local patterns =
    { "drafts/", "**/drafts/*", "*_copy.sql", "!keep.sql", "/x", "# idea.sql", "old_????.sql", "[h-j]dea.*" }
  table.insert(patterns, folder .. "drafts/**")
  root:write(".dbtignore", table.concat(random:shuffled(patterns), "\n", 1, random:number(4)) .. "\n")
end

local function add_vars(random, project, root)
  local vars = tables.merge(words.VARS, project.relations, {
    [root.name] = random:maybe(25, { { area = "Own", flag = false } }),
    kit = random:maybe(25, { { area = "For_Kit" } }),
  })
  if project.is_recent and random:chance(50) then
    root:write("vars.yml", written.yaml(random, { vars = vars }))
  else
    root.config.vars = vars
  end
end

-- With `is_recent`, it uses what came with dbt 1.12.
return function(random, is_recent)
  local project = {
    files = {},
    targets = {},
    relations = {},
    folders = { "marts/" },
    count = 0,
    hides = random:chance(40),
    is_recent = is_recent,
  }
  local root, files = Package.new(random, project, random:pick(words.PROJECTS), ""), project.files
  local has_package, env = random:chance(35), tables.merge(words.ENV)
  if has_package then
    add_package(random, project, root)
  end
  root:add_nodes(random:number(4) + 1)
  root:write(root:path("macro") .. "helpers.sql", macros.HELPERS)
  if random:chance(40) then
    root:write(root:path("macro") .. "duck.sql", "{% macro duckdb__prefix(name) %}duck_{{ name }}{% endmacro %}")
  end
  if random:chance(10) then
    root:write(root:path("macro") .. "ref.sql", macros.OWN_REF)
  end
  add_naming(random, root, { schema = 70, alias = 35, database = 30 }, has_package)
  for _, name in ipairs(words.GROUPS) do
    root:describe(root:path("model"), "groups", { name = name, owner = { name = "The " .. name .. " team" } })
  end
  if random:chance(25) then
    add_strays(random, project, root)
  end
  add_vars(random, project, root)
  if is_recent then
    root.config.flags = random:maybe(30, { { latest_version_pointer_enabled_by_default = true } })
    files[".env"] = random:maybe(60, { "DBT_AREA=From_File\n", "# local\nexport DBT_AREA='In Quotes'\nDBT_ON=False\n" })
    env.DBT_AREA = (not files[".env"] or random:chance(30)) and env.DBT_AREA or nil
  end
  local targets = random:shuffled({ "prod", "dev", "ci", "preprod" })
  root.config.profile = "house"
  root:write("profiles.yml", written.yaml(random, { house = profile(random, targets) }))
  root:write_yaml()
  local vars = random:maybe(35, { { given = "Given" }, { area = "Cli", level = "1", paused = true } })
  files["vlroute.yaml"] = written.yaml(random, { tables = { owner = "dbt" }, variables = vars })
  local takes_package = has_package and random:chance(70)
  files["policies/dbt.lua"] = takes_package and 'return { packages = function() return { "kit" } end }' or nil
  return {
    files = files,
    env = env,
    target = random:maybe(50, { "prod" }) or random:pick(targets),
    vars = vars,
    packages = { root.name, takes_package and "kit" or nil },
  }
end
