-- The steps of a trial, through the engine calls that an apply makes. Each gives its outcome or raises a problem.
-- A scratch view shows a constant and nothing else, so that no grant on it is worth anything.
local Choice = require("vlroute.applying.trials.choice")
local access = require("vlroute.applying.trials.access")
local dialects = require("vlroute.model.dialects")
local engines = require("vlroute.engines")
local find_source = require("vlroute.applying.trials.source")
local granting = require("vlroute.applying.granting")
local grants = require("vlroute.model.grants")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local rights = require("vlroute.engines.rights")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

---A trial under way.
---@class vlroute.Attempt
---@field trial vlroute.Trial
---@field scratch vlroute.Scratch
---@field engine vlroute.Engine
---@field warehouse vlroute.Warehouse
---@field own_schemas table<string, true> # all of this run's, in lower case
---@field built vlroute.Attempt? # its builder's
---@field has_table boolean? # it has built one
---@field source vlroute.Object? # what its view reads
---@field is_owners boolean? # that is a real table, of which the view must show nothing
---@field granted vlroute.Grant[]?

---@class vlroute.Outcome
---@field detail string
---@field status ("warning"|"skipped")?
---@field help string?

---@class vlroute.TrialStep
---@field name string
---@field run fun(attempt: vlroute.Attempt): vlroute.Outcome? # nothing if there is no such work, and nothing to say
---@field is_vital boolean? # the later steps need it

local QUERY = "SELECT 1 AS id"
local NO_ROWS = "(1 = 0)"

---Two paragraphs, as a description and a mark are. It is no mark, so no other command takes the object for its own.
---@param stage string
---@return string
local function comment_at(stage)
  return "It's safe to drop: vlroute doctor made it.\n\ntrial: " .. stage
end

---@param attempt vlroute.Attempt
---@return vlroute.Outcome?
local function make_catalog(attempt)
  local trial, engine = attempt.trial, attempt.engine
  attempt.scratch:survey({ trial.schema })
  if attempt.warehouse:catalog(trial.schema).exists then
    return nil
  end
  local reason = engine:cannot_create(engines.container(engine, trial.schema, false), trial.is_for_development or false)
  if reason then
    problems.raise({
      message = ("there is no catalog %s: %s"):format(trial.schema.catalog, reason),
      help = "create the catalog and let this connection use it, or choose another",
    })
  end
  attempt.scratch:make_catalog()
  return { detail = ("made %s, for now"):format(trial.schema.catalog) }
end

---@param attempt vlroute.Attempt
---@return vlroute.Outcome
local function make_schema(attempt)
  local trial, warehouse = attempt.trial, attempt.warehouse
  local survey = warehouse:catalog(trial.schema)
  local lacking = tables.filter(tables.values(trial.real_schemas), function(object)
    return not warehouse:has_schema(object)
  end)
  local _, fault = problems.try(attempt.scratch.make_schema, attempt.scratch, attempt.source)
  if fault then
    if fault.privilege and next(trial.real_schemas) and not lacking[1] then
      fault.help = "an apply would make no schema here today, but a trial stays out of the real ones"
    end
    problems.raise(fault)
  end
  local strays = tables.filter(tables.keys(survey.schemas), function(name)
    return name:lower():find("^" .. Choice.PREFIX) and not attempt.own_schemas[name:lower()]
  end)
  local detail = "made " .. relations.show(trial.schema)
  return strays[1]
      and {
        status = "warning",
        detail = ("%s, and found another run's %s"):format(detail, wording.series(strays)),
        help = "if that run has ended, it was killed or could not tidy up: drop what it left",
      }
    or { detail = detail }
end

---@param attempt vlroute.Attempt
---@param object vlroute.Object
---@param type "table"|"view"
local function build(attempt, object, type)
  local statements = attempt.engine:build({ table = object, type = type, query = QUERY, comment = comment_at("built") })
  attempt.scratch:make(type, { object = object, statements = statements, is_build = true })
end

---@param attempt vlroute.Attempt
---@param object vlroute.Object # that has been made and surveyed
---@param stage string? # of the comment that it must have
---@return vlroute.Listed
local function expect_listed(attempt, object, stage)
  local listed = attempt.warehouse:find(object)
  if not listed or stage and listed.comment ~= comment_at(stage) then
    local fault = listed and "is not listed with the comment that it was given" or "was made, but is not listed"
    problems.raise({
      message = ("%s %s"):format(relations.show(object), fault),
      help = "vlroute knows its own tables and views by their comments, so the connection must see those",
    })
  end
  return assert(listed)
end

---@param attempt vlroute.Attempt
---@return vlroute.Outcome
local function make_table(attempt)
  local object = attempt.trial.object
  build(attempt, object, "table")
  attempt.scratch:survey({ object })
  expect_listed(attempt, object, "built")
  attempt.has_table = true
  return { detail = "built " .. relations.show(object) }
end

---@param attempt vlroute.Attempt
---@param stage string
---@return vlroute.Publication
local function publication_at(attempt, stage)
  local engine, view, source = attempt.engine, attempt.trial.object, assert(attempt.source)
  local id = dialects.fold(engine.dialect, "id")
  local publication = { view = view, source = source, comment = comment_at(stage) }
  publication.column_comments = { { name = id, comment = stage } }
  if attempt.is_owners then
    attempt.scratch:survey({ view })
    publication.columns, publication.where = { { name = id, type = "", sql = "1 AS " .. engine:quote(id) } }, NO_ROWS
  else
    attempt.scratch:survey({ view }, { source })
    publication.columns = engine.names_columns and expect_listed(attempt, source).columns or nil
  end
  return publication
end

---Without a table to read, the view reads another beside it, so that the remaining steps can still be tried.
---@param attempt vlroute.Attempt
---@return vlroute.Outcome
local function publish(attempt)
  local engine, view, is_alone = attempt.engine, attempt.trial.object, not attempt.source
  if is_alone then
    local name = dialects.fold(engine.dialect, "source")
    attempt.source = engines.object(engine, tables.merge(view, { name = name }), view.site)
    build(attempt, attempt.source, "view")
  end
  local statements = engine:publish(publication_at(attempt, "published"))
  attempt.scratch:make("view", { object = view, statements = statements, reads = { attempt.source } })
  if is_alone then
    return { status = "warning", detail = "published a view, but only over another in its own schema" }
  end
  local source = relations.show(assert(attempt.source))
  return { detail = "published a view over " .. source .. (attempt.is_owners and ", with none of its data" or "") }
end

---@param attempt vlroute.Attempt
---@return vlroute.Outcome
local function comment(attempt)
  local view = attempt.trial.object
  local statements = attempt.engine:comment(view, "view", comment_at("commented"))
  attempt.scratch:run("change", { object = view, statements = statements })
  return { detail = "changed its comment" }
end

---@param attempt vlroute.Attempt
---@return vlroute.Outcome
local function republish(attempt)
  local engine, view, publication = attempt.engine, attempt.trial.object, publication_at(attempt, "republished")
  local existing = expect_listed(attempt, view)
  attempt.scratch:attempt("change", view, function()
    attempt.warehouse:add("add_protections", { view })
    return existing.unkeepable and problems.raise({ message = existing.unkeepable })
  end)
  publication.existing, publication.protections = existing, existing.protections
  local carried = not engine.keeps_grants and grants.union(access.on_view(attempt), attempt.granted) or {}
  local statements = tables.join(engine:publish(publication), granting.statements(engine, "grant", view, carried))
  attempt.scratch:run("change", { object = view, statements = statements, reads = { publication.source } })
  return { detail = "published it again" }
end

---@param attempt vlroute.Attempt
---@return vlroute.Outcome
local function list(attempt)
  local view = attempt.trial.object
  attempt.scratch:survey({ view })
  expect_listed(attempt, view, "republished")
  local lost = attempt.granted and grants.without(attempt.granted, (access.on_view(attempt)))
  if lost and lost[1] then
    return {
      status = "warning",
      detail = "found it with its comment, but not with its grants",
      help = "this connection must see all grants on its views, or an apply gives them again and again",
    }
  end
  return { detail = "found it, with its comment" .. (lost and " and its grants" or "") }
end

---@param attempt vlroute.Attempt
---@return vlroute.Outcome
local function read(attempt)
  local engine, view = attempt.engine, attempt.trial.object
  local rows = attempt.scratch:attempt("read_back", view, function()
    engine:will_list(assert(attempt.source))
    engine:will_list(view)
    return engine:query(engine:select(view))
  end)
  local is_right = attempt.is_owners and #rows == 0
    or not attempt.is_owners and #rows == 1 and tonumber(rows[1][1]) == 1
  if not is_right then
    problems.raise({ message = ("%s does not give the rows that it should"):format(relations.show(view)) })
  end
  local doubt = rights.unproven(engine)
  return { detail = "read it" .. (doubt and "; " .. doubt or "") }
end

---@type table<"table"|"view", vlroute.TrialStep[]>
return {
  table = {
    { name = "catalog", run = make_catalog, is_vital = true },
    { name = "schema", run = make_schema, is_vital = true },
    { name = "table", run = make_table },
  },
  view = {
    { name = "source", run = find_source },
    { name = "catalog", run = make_catalog, is_vital = true },
    { name = "schema", run = make_schema, is_vital = true },
    { name = "view", run = publish, is_vital = true },
    { name = "comment", run = comment },
    { name = "grant", run = access.grant },
    { name = "republish", run = republish, is_vital = true },
    { name = "list", run = list },
    { name = "read", run = read },
    { name = "revoke", run = access.revoke },
  },
}
