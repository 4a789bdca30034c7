-- scripts/embed-lua puts this file before every script.
-- A script that works on one id gets the id's lock, plain key and hot key as KEYS. With
-- layout = logical the plain and the hot key are the same key.
local lock, plain, hot = unpack(KEYS, 1, 3)
local is_logical = hot == plain

-- The flags that a hot entry may start with, in this order.
local INVALIDATED, PROMOTED = '"revoked":true', '"promoted":true'

-- Returns a key's string, or false. MGET, unlike GET, does not fail on a key of another type.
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

-- Builds a hot entry; `row` is '' for "no such row". The JSON is concatenated, because cjson would
-- round long ids.
local function wrap(expire_time, row, flag)
    local data = row == '' and '' or ',"data":' .. row
    return '{' .. (flag and flag .. ',' or '') .. '"expireTime":' .. expire_time .. data .. '}'
end

-- Makes an id's cached entries unusable. Returns 1 if the id is hot, or 0. With layout = logical
-- every id counts as hot, because the Java application never fills a missing entry.
local function drop_entries(plain, hot)
    if hot ~= plain or read(plain) == '' then
        redis.call('DEL', plain)
    end

    -- A hot entry gets the invalidated flag instead of being deleted, so that the id stays hot.
    local entry = read(hot)
    if entry and not entry:find('^{' .. INVALIDATED) then
        local members = entry:match('^%s*{%s*(".*)')
        redis.call('SET', hot, '{' .. INVALIDATED .. (members and ',' .. members or '}'), 'KEEPTTL')
    end
    return (entry or hot == plain) and 1 or 0
end

-- Also deletes the id's lock, so that a load in flight cannot store.
local function invalidate(lock, plain, hot)
    -- This DEL must be first: when Redis is out of memory, it lets a script write only if the
    -- script's first write is one that needs no memory.
    redis.call('DEL', lock)
    return drop_entries(plain, hot)
end
