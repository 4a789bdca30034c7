-- scripts/embed-lua puts this before every script.
-- A script for an id gets the id's three keys. Its first two arguments are a channel and the id's
-- notice. With layout = logical the plain and the hot key are one.
local lock, plain, hot = unpack(KEYS, 1, 3)
local is_logical = hot == plain

-- The marks that may open a hot entry, in this order.
local INVALIDATED, PROMOTED = '"revoked":true', '"promoted":true'

-- Returns a key's string, or false. MGET, unlike GET, takes a key of any type.
local function read(key)
    return redis.call('MGET', key)[1]
end

-- Is this a negative entry, in either dialect? See entity/entry.h.
local function is_negative(value)
    return value == '' or value:find('^%["%x+"%]$')
end

local function is_promoted()
    local entry = read(hot) or ''
    return entry:find('^{' .. PROMOTED) or entry:find('^{' .. INVALIDATED .. ',' .. PROMOTED)
end

-- Returns a hot entry; `row` is '' for "no such row". It is spliced: cjson would round long ids.
local function wrap(expire_time, row, mark)
    local data = row == '' and '' or ',"data":' .. row
    return '{' .. (mark and mark .. ',' or '') .. '"expireTime":' .. expire_time .. data .. '}'
end

local function publish_notice()
    redis.call('PUBLISH', ARGV[1], ARGV[2])
end

-- Makes whatever was cached or is being loaded for an id unusable. Returns 1 if the id is hot.
-- In the logical layout every id is hot, because Java fills no missing entry.
local function invalidate(lock, plain, hot, notice)
    -- This DEL comes first: a Redis that is out of memory runs a script only if it starts by deleting.
    redis.call('DEL', lock)
    if hot ~= plain or read(plain) == '' then
        redis.call('DEL', plain)
    end

    -- A hot entry is marked, not deleted, so that the id stays hot.
    local entry = read(hot)
    if entry and not entry:find('^{' .. INVALIDATED) then
        local members = entry:match('^%s*{%s*(".*)')
        redis.call('SET', hot, '{' .. INVALIDATED .. (members and ',' .. members or '}'), 'KEEPTTL')
    end
    redis.call('PUBLISH', ARGV[1], notice)
    return (entry or hot == plain) and 1 or 0
end
