-- Turns a seed's bytes into text. Unicode shows itself; any other encoding must be named, since they all look alike.
local files = require("vlroute.native.files")
local problems = require("vlroute.base.problems")

-- Python's names that iconv spells otherwise. Files said to be Latin-1 come from Windows, with its € and quotes.
local ICONV_NAMES = {
  latin1 = "CP1252",
  iso88591 = "CP1252",
  macroman = "MACINTOSH",
  utf8sig = "UTF-8",
  utf16le = "UTF-16LE",
  utf16be = "UTF-16BE",
}

---@param encoding string
---@return string
local function iconv_name(encoding)
  local plain = encoding:lower():gsub("%W", "")
  return ICONV_NAMES[plain] or plain:match("^latin%d+$") or (encoding:gsub("[_ ]", "-"))
end

---The word around the first byte that is not UTF-8, with such bytes written out.
---@param bytes string
---@return string?
local function first_bad_word(bytes)
  local _, at = utf8.len(bytes)
  if not at then
    return nil
  end
  local word = bytes:sub(math.max(1, at - 20), at - 1):match("%w*$") .. bytes:sub(at, at + 20):match("^[%w\128-\255]*")
  return (word:gsub("[\128-\255]", function(byte)
    return ("\\x%02X"):format(byte:byte())
  end))
end

---@param bytes string
---@param encoding string
---@param file string
---@return string
local function convert(bytes, encoding, file)
  local converted, _, line = files.convert(bytes, iconv_name(encoding))
  if not converted then
    problems.raise({
      origin = { file = file, line = line },
      message = (line and "this line is not in the encoding %s" or "%s is no encoding that is known here"):format(
        encoding
      ),
      help = "save the file as UTF-8, or correct the encoding in its model's csv_settings",
    })
  end
  return converted --[[@as string]]
end

---A declared encoding is the one used, but the forms of Unicode tell themselves apart.
---@param bytes string
---@param encoding string?
---@param file string
---@return string # in a form of Unicode
local function as_unicode(bytes, encoding, file)
  local is_unicode = not encoding or encoding:lower():find("^utf")
  if not encoding or (is_unicode and files.decode(bytes)) then
    return bytes
  elseif not is_unicode and (bytes:find("^\239\187\191") or bytes:find("^\255\254") or bytes:find("^\254\255")) then
    problems.raise({
      origin = { file = file, line = 1 },
      message = ("the file starts with the byte order mark of Unicode, but its model says %s"):format(encoding),
      help = "remove the encoding from the model's csv_settings",
    })
  end
  return convert(bytes, encoding, file)
end

---@param bytes string
---@param encoding string?
---@param file string
---@return string # UTF-8, with "\n" line ends
return function(bytes, encoding, file)
  if bytes:find("^PK\3\4") or bytes:find("^\208\207\17\224") then
    problems.raise({
      origin = { file = file },
      message = "this is a workbook or an archive, not a CSV file",
      help = 'save the sheet as "CSV UTF-8"',
    })
  end
  local text, reason, _, line = files.decode(as_unicode(bytes, encoding, file))
  if text then
    return text:byte(-1) == 26 and text:sub(1, -2) or text -- DOS's mark for the end of a file
  end
  local word = first_bad_word(bytes)
  return problems.raise({
    origin = { file = file, line = line },
    message = word and ('"%s" is not UTF-8, and the seed names no other encoding'):format(word) or reason --[[@as string]],
    help = "save it as UTF-8, or name its encoding in its model, as in csv_settings (encoding = 'cp1252')",
  })
end
