-- The store's records and their keys. README.md, beside this file, is the reference.
--
-- A snapshot's fields are in lua/vlroute/model/snapshots.lua. Each value is canonical JSON.
-- A field that a later release adds must be optional, and records without it must read as before;
-- any other change takes a migration.
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

---@class vlroute.Format
local format = {}

format.VERSION = 1

---A table, view, schema or catalog in a warehouse, with all that finding it again takes but credentials.
---@class vlroute.Object: vlroute.Relation
---@field id string # a hash of its site and its name, as the engine compares names
---@field gateway string
---@field connection string # the identity of that gateway's connection; it holds no secret
---@field site string # where its catalog is: a DuckDB file, else the same as `connection`

---@class vlroute.View: vlroute.Object
---@field key string? # tells it from its model's other views; nil for "main"
---@field content string? # a hash of what was published; nil if the view is its owner's own
---@field statements string[]? # what the publishing policy runs after it
---@field shape vlroute.ViewShape?
---@field grants vlroute.Grant[]? # that are asked for

---What vlroute has done about one view's grants. It is written before the statements that it tells of.
---@class vlroute.GrantRecord
---@field id string # the view's
---@field asked vlroute.Grant[] # when an apply last finished with them
---@field given vlroute.Grant[] # by vlroute, which may therefore revoke them
---@field carried vlroute.Grant[]? # anyone's, to be given again after a publish that loses them

---The columns that a reader of one view got at its last apply.
---@class vlroute.ColumnRecord
---@field id string # the view's
---@field columns {name: string, type: string}[]

---A view that `--take-over` replaced.
---@class vlroute.Replaced: vlroute.Object
---@field environment string
---@field at integer
---@field sql string
---@field comment string?

---@class vlroute.StoredProject
---@field name string
---@field folder string
---@field routes table<string, string> # the virtual_layer_catalog that its own files give, by gateway
---@field publish table<string, table>? # and likewise their `publish`
---@field is_removed true? # so that a development environment does not take it from prod again

---The state of its owner's that a project's records were last taken from.
---@class vlroute.Deployment
---@field state string? # a hash of where it is; nil for an export
---@field at number? # when the owner had last finished the environment, in milliseconds

---@class vlroute.Header
---@field name string
---@field revision integer # the number of its last apply that changed a record
---@field created_at integer
---@field applied_at integer
---@field expires_at integer?
---@field projects table<string, vlroute.StoredProject> # by id
---@field homes table<string, string>? # by project id: the name of the folder around its own, when it last changed
---@field deployments table<string, vlroute.Deployment>? # by project id
---@field expires_with_owner true? # so it lasts past `expires_at` if its owner has extended it
---@field models integer # how many snapshots it has
---@field views integer # how many views vlroute publishes for those

---A name that a model has left. Its record goes only after its view has gone.
---@class vlroute.FormerView: vlroute.View
---@field model string # the model's id
---@field project_id string
---@field keep_until integer? # till then it goes on serving the model's data
---@field kept_for integer? # the seconds that were asked for
---@field notice string? # what its comment says of the move
---@field last vlroute.Snapshot? # its model as it last was, without views, if that has been removed
---@field holds string[] # ids of the tables that it may read
---@field revision integer? # no mark that this store put on it has a later one

---@class vlroute.PendingView
---@field holds string[] # ids of the tables that it may still read
---@field displaces string? # the id of a model that had this name, and must have its new one first
---@field key string? # of that model's view
---@field leaves string[]? # ids of the names that it moves from, which serve its readers meanwhile
---@field is_taken_over true? # so the view that has its name may still lack a mark

---Work that has begun. It is written before an apply's first statement.
---@class vlroute.Journal
---@field started_at integer
---@field tables string[] # ids of the tables being built
---@field refresh string[] # those of them that are being made again, where no vlroute.Rebuild says so
---@field views table<string, vlroute.PendingView> # by id: stored, but perhaps not published yet

---A rebuild that has begun. It outlasts a failure, so that a later apply finishes it.
---@class vlroute.Rebuild
---@field started_at integer
---@field models string[] # ids of those that are still to be made again
---@field projects string[] # ids of those whose apply asked for it

---@class vlroute.TableRecord: vlroute.Object
---@field is_ready boolean # false while it is being built or dropped
---@field touched_at integer # when something last needed it
---@field reads string[]? # if it is a view, ids of the tables under it
---@field is_left true? # to other stores, which rely on it

---A schema, or without `schema` a catalog, that vlroute made.
---@class vlroute.Container: vlroute.Object
---@field name nil

---@class vlroute.HistoryEntry
---@field number integer
---@field at integer
---@field by string
---@field command "apply"|"rollback"|"adopt"
---@field to integer? # the apply that a rollback went back to
---@field projects string[]
---@field added integer
---@field changed integer
---@field moved integer
---@field removed integer

---What an apply replaced. It goes when its history entry expires.
---@class vlroute.Undo
---@field at integer
---@field snapshots vlroute.Snapshot[] # as they were before
---@field added string[] # ids of the models that were not there before
---@field projects table<string, vlroute.StoredProject>

format.META = "meta"
format.ENVIRONMENTS = "environment/" -- then a name: vlroute.Header
format.JOURNALS = "journal/" -- then an environment's name: vlroute.Journal
format.REBUILDS = "rebuild/" -- then an environment's name: vlroute.Rebuild
format.CLAIMS = "claim/" -- then a view's id: the name of the environment that has it
format.TABLES = "table/" -- then an id: vlroute.TableRecord
format.CONTAINERS = "container/" -- then an id: vlroute.Container
format.REPLACED = "replaced/" -- then a view's id, "/" and a time: vlroute.Replaced
format.DEFINITIONS = "definition/" -- then a model's digest: vlroute.Definition

---@param environment string
---@param model_id string? # without it, the prefix of them all
---@return string
function format.snapshot(environment, model_id)
  return "snapshot/" .. environment .. "/" .. (model_id and resolver.hash(model_id) or "")
end

---In a record, a snapshot's first view is `view`, and any others are `more_views`.
---@param record table # becomes the snapshot
---@return vlroute.Snapshot
function format.to_snapshot(record)
  record.views = record.more_views and tables.join({ record.view }, record.more_views) or { record.view }
  record.view, record.more_views = nil, nil
  return record
end

---@param snapshot vlroute.Snapshot
---@param revision integer?
---@return table
function format.to_record(snapshot, revision)
  local record, views = tables.merge(snapshot), snapshot.views
  record.view, record.more_views = views[1], views[2] and tables.slice(views, 2, #views)
  record.views, record.revision = nil, revision
  return record
end

---@param environment string
---@param view_id string?
---@return string
function format.former(environment, view_id)
  return "former/" .. environment .. "/" .. (view_id or "")
end

---@param environment string
---@param view_id string?
---@return string
function format.grants(environment, view_id)
  return "grants/" .. environment .. "/" .. (view_id or "")
end

---@param environment string
---@param view_id string?
---@return string
function format.columns(environment, view_id)
  return "columns/" .. environment .. "/" .. (view_id or "")
end

---@param environment string
---@param number integer?
---@return string
function format.history(environment, number)
  return "history/" .. environment .. "/" .. (number and ("%010d"):format(number) or "")
end

---@param environment string
---@param number integer?
---@return string
function format.undo(environment, number)
  return "undo/" .. environment .. "/" .. (number and ("%010d"):format(number) or "")
end

return format
