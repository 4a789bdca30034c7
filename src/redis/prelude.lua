-- scripts/embed-lua puts this before every script.
-- A script for an id gets the id's three keys. Its first two arguments are a channel and the id's
-- notice. With layout = logical the plain and the hot key are one.
local lock, plain, hot = unpack(KEYS)
local is_logical = hot == plain

-- The marks that may open a hot entry, in this order.
local REVOKED, PROMOTED = '"revoked":true', '"promoted":true'

-- Returns a key's string, or false. MGET, unlike GET, takes a key of any type.
local function read(key)
    return redis.call('MGET', key)[1]
end

local function is_promoted()
    local entry = read(hot) or ''
    return entry:find('^{' .. PROMOTED) or entry:find('^{' .. REVOKED .. ',' .. PROMOTED)
end

-- Returns a hot entry; `row` is '' for "no such row". It is spliced: cjson would round long ids.
local function wrap(expire_time, row, mark)
    local data = row == '' and '' or ',"data":' .. row
    return '{' .. (mark and mark .. ',' or '') .. '"expireTime":' .. expire_time .. data .. '}'
end

local function publish_notice()
    redis.call('PUBLISH', ARGV[1], ARGV[2])
end
