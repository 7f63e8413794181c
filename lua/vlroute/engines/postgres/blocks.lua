-- What vlroute asks of PostgreSQL that takes more than plain DDL, as blocks of PL/pgSQL.
local literal = require("vlroute.engines.postgres.session").literal

local blocks = {}

---@param body string # with $name for each of the values
---@param values table<string, string> # they become strings in SQL
---@return string
local function block(body, values)
  body = body:gsub("%$([%a_]+)", function(name)
    return literal(values[name])
  end)
  local tag = "$vlroute$"
  while body:find(tag, 1, true) do
    tag = tag:sub(1, -2) .. "_$"
  end
  return ("DO %s\n%s%s"):format(tag, body, tag)
end

-- A new view gets the schema's default privileges, which the old one may have had revoked.
-- What belongs to a column is kept if the new view has that column: for a default, with the same type.
local RECREATE_VIEW = [[
DECLARE
  target text := $view;
  definition text := $create;
  old_view regclass := target;
  old_owner regrole := (SELECT relowner FROM pg_class WHERE oid = old_view);
  kept jsonb;
  command text;
BEGIN
  IF $may_fit THEN
    BEGIN
      EXECUTE definition;
      RETURN;
    EXCEPTION WHEN invalid_table_definition THEN
      NULL;
    END;
  END IF;
  WITH columns AS (SELECT * FROM pg_attribute WHERE attrelid = old_view)
  SELECT jsonb_agg(parts) INTO kept FROM (
    SELECT 1, NULL::name, NULL::oid, pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = old_view
    UNION ALL
    SELECT 1, NULL, NULL, pg_get_ruledef(oid) FROM pg_rewrite WHERE ev_class = old_view AND rulename <> '_RETURN'
    UNION ALL
    SELECT 1, attname, atttypid, format('ALTER VIEW %s ALTER %I SET DEFAULT %s', target, attname, pg_get_expr(adbin, adrelid))
    FROM pg_attrdef JOIN columns ON (attrelid, attnum) = (adrelid, adnum)
    UNION ALL
    SELECT 1, attname, NULL, format('SECURITY LABEL FOR %I ON %s IS %L', provider,
      coalesce('COLUMN ' || target || '.' || quote_ident(attname), 'VIEW ' || target), label)
    FROM pg_seclabel LEFT JOIN columns ON attnum = objsubid WHERE (classoid, objoid) = ('pg_class'::regclass, old_view)
    UNION ALL
    SELECT 3, attname, NULL, format('GRANT %s %s ON %s TO %s %s', privilege_type, '(' || quote_ident(attname) || ')', target,
      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
      CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
    FROM (
      SELECT NULL::name, coalesce(relacl, acldefault('r', relowner)) FROM pg_class WHERE oid = old_view
      UNION ALL
      SELECT attname, attacl FROM columns
    ) AS held (attname, acl), aclexplode(acl)
  ) AS parts (turn, name, type, statement);
  EXECUTE 'DROP VIEW ' || target;
  EXECUTE definition;
  EXECUTE format('ALTER VIEW %s OWNER TO %s', target, old_owner);
  FOR command IN
    SELECT statement FROM (
      SELECT turn, statement FROM jsonb_to_recordset(kept) AS part (turn int, name name, type oid, statement text)
      WHERE name IS NULL OR EXISTS (SELECT FROM pg_attribute
        WHERE (attrelid, attname, atttypid) = (target::regclass, name, coalesce(type, atttypid)))
      UNION
      SELECT 2, format('REVOKE ALL ON %s FROM %s', target, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
      FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner))) WHERE oid = target::regclass
    ) AS commands ORDER BY turn
  LOOP
    EXECUTE command;
  END LOOP;
END
]]

---Drops a view and makes it again, with the owner, grants, security labels, triggers, rules and defaults that it had.
---@param view string # its name in SQL
---@param create string # the statement that makes or replaces it
---@param may_fit boolean # its columns may allow it to be replaced, so that is tried first
---@return string
function blocks.recreate_view(view, create, may_fit)
  return block(RECREATE_VIEW, { view = view, create = create, may_fit = tostring(may_fit) })
end

blocks.RETIRED = "Replaced by a rebuild. vlroute drops it once no view reads it."

local TAKE_OVER = [[
DECLARE
  target regclass := $target;
  staged regclass := $staged;
  kind text := (SELECT CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END FROM pg_class WHERE oid = target);
  shapes bigint;
BEGIN
  SELECT count(DISTINCT relkind::text || ARRAY(
    SELECT (attname, atttypid, atttypmod, attcollation)::text FROM pg_attribute
    WHERE attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)::text)
  INTO shapes FROM pg_class WHERE oid IN (target, staged);
  IF shapes > 1 THEN
    EXECUTE format('COMMENT ON %s %s IS %L', kind, target, $retired);
    EXECUTE format('ALTER TABLE %s RENAME TO %I', target, 'vlroute_retired_' || target::oid);
    EXECUTE format('ALTER TABLE %s RENAME TO %I', staged, $name);
    RETURN;
  ELSIF kind = 'VIEW' THEN
    EXECUTE format('CREATE OR REPLACE VIEW %s AS %s', target, pg_get_viewdef(staged));
  ELSE
    EXECUTE format('DELETE FROM %s', target);
    EXECUTE format('INSERT INTO %s TABLE %s', target, staged);
  END IF;
  EXECUTE format('DROP %s %s', kind, staged);
END
]]

---Puts what was staged in the place of a table that views may read. They hold on to the table, not to its name.
---So a table with the same columns gets the new rows; any other is retired, and serves them until they move.
---@param target string # its name in SQL
---@param name string # the last part of that, unquoted
---@param staged string
---@return string
function blocks.take_over(target, name, staged)
  return block(TAKE_OVER, { target = target, name = name, staged = staged, retired = blocks.RETIRED })
end

local DROP_RETIRED = [[
DECLARE
  command text;
BEGIN
  FOR command IN
    SELECT format('DROP %s %s', CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END, oid::regclass) FROM pg_class
    WHERE relname LIKE 'vlroute\_retired\_%' AND obj_description(oid, 'pg_class') = $retired
    ORDER BY relkind DESC, oid DESC
  LOOP
    BEGIN
      EXECUTE command;
    EXCEPTION WHEN dependent_objects_still_exist OR insufficient_privilege OR lock_not_available THEN
      NULL;
    END;
  END LOOP;
END
]]

---Drops the retired tables that nothing reads any more.
---@return string
function blocks.drop_retired()
  return block(DROP_RETIRED, { retired = blocks.RETIRED })
end

return blocks
