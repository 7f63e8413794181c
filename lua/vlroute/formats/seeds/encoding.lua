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
-- The decoder's reasons, with a place for the encoding's name.
local MESSAGES = {
  ["the bytes are not in that encoding"] = "this line is not in the encoding %s",
  ["there is no such encoding"] = "%s is no encoding that is known here",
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
---@param encoding string? # as its model declares it
---@param file string
---@return string # UTF-8, with "\n" line ends
return function(bytes, encoding, file)
  local function refuse(line, message, help)
    return problems.raise({ origin = { file = file, line = line }, message = message, help = help })
  end
  if bytes:find("^PK\3\4") or bytes:find("^\208\207\17\224") then
    refuse(nil, "this is a workbook or an archive, not a CSV file", 'save the sheet as "CSV UTF-8"')
  elseif encoding and encoding:lower():find("^utf") then -- the forms of Unicode tell themselves apart
    encoding = not files.decode(bytes) and encoding or nil
  elseif encoding and (bytes:find("^\239\187\191") or bytes:find("^\255\254") or bytes:find("^\254\255")) then
    local message = "the file starts with the byte order mark of Unicode, but its model says " .. encoding
    refuse(1, message, "remove the encoding from the model's csv_settings")
  end
  local text, reason, _, line = files.decode(bytes, encoding and iconv_name(encoding))
  if text then
    return text:byte(-1) == 26 and text:sub(1, -2) or text -- DOS's mark for the end of a file
  elseif MESSAGES[reason] then
    local help = "save the file as UTF-8, or correct the encoding in its model's csv_settings"
    refuse(line, MESSAGES[reason]:format(encoding), help)
  end
  local word = first_bad_word(bytes)
  local help = "save it as UTF-8, or name its encoding in its model, as in csv_settings (encoding = 'cp1252')"
  return refuse(line, word and ('"%s" is not UTF-8, and the seed names no other encoding'):format(word) or reason, help)
end
