-- SPDX-License-Identifier: MIT
-- Where a key is, and what watchers say of it.
--
-- A key that is awaited is in DUE. Its score is its class times SPAN, plus its latest beat in
-- milliseconds. Classes from 0 up are the timeouts; those below are the graces of expected keys.
-- So ZADD GT lets the newer beat win, and each class lies in the order of its deadlines. After a
-- change of timeouts, a key is in UNSORTED until a watcher gives its class. A key that is down is
-- in RECORDS with its last beat, and in DOWN by the time of the verdict. If keys are forgotten,
-- STATE has the ids of the watchers that expect a key, which count while they are on the list.

local SPAN, MAX_GRACES, STREAM_LENGTH = 2 ^ 44, 16, 65536

local function split(score)
    return math.floor(score / SPAN), score % SPAN * 1e3
end

local function score_of(class, time)
    return class * SPAN + math.ceil(time / 1e3)
end

local function timeout_of(class)
    return class < 0 and state.graces[-class] or state.timeouts[class + 1] or NEVER
end

-- An entry's id is the time of its decision, which orders it among other shards' entries, and a
-- serial number, which reveals a gap.
local function announce(event, key, time, last, beat)
    state.serial, state.decided, dirty = state.serial + 1, now, true
    local entry = as_entry{event = event, key = key, time = digits(min(time, wall)),
                           last = digits(last), beat = digits(beat)}
    redis.call('XADD', EVENTS, 'MAXLEN', '~', STREAM_LENGTH,
               digits(now) .. '-' .. digits(state.serial), unpack(entry))
end

-- For a key that never beat, `since` is the start of its silence.
local function announce_down(key, beat, timeout, since)
    announce('down', key, to_wall(beat > 0 and beat or since or now) + timeout, to_wall(beat), beat)
end

-- Returns its status, its last beat by the shard's clock, and that beat by the server's.
local function parse_record(record)
    if record == '' then
        return
    end
    local status, last = struct.unpack('>c1d', record)
    if status ~= 'd' then
        return 'alive', last, last -- of layout 1, and not yet moved
    end
    return 'down', #record > 9 and struct.unpack('>d', record, 10) or last, last
end

-- As parse_record, and its deadline. The status of an unknown key is nil.
local function look_up(key)
    local record = redis.call('HGET', RECORDS, key)
    if record then
        return parse_record(record)
    end
    local score = redis.call('ZSCORE', DUE, key) or redis.call('ZSCORE', UNSORTED, key)
    if score then
        local class, time = split(tonumber(score))
        local beat = class < 0 and 0 or time
        local status = class < 0 and 'expected' or 'alive'
        return status, beat, to_wall(beat), deadline(timeout_of(class), time)
    end
end

-- A full server checks only a run's first write, and lets one that deletes pass. Such a run would
-- move the clock while beats are refused, so these two begin with a write that needs memory.
local function put_down(key, beat)
    redis.call('HSET', RECORDS, key, struct.pack('>c1dd', 'd', to_wall(beat), beat))
    redis.call('ZREM', DUE, key)
    redis.call('ZADD', DOWN, 'NX', now, key)
end

local function drop_record(key)
    redis.call('HSET', RECORDS, '', '')
    redis.call('HDEL', RECORDS, key)
    redis.call('ZREM', DOWN, key)
end

-- Gives its class to a key that is unsorted.
local function classify(class, key)
    local score = redis.call('ZSCORE', UNSORTED, key)
    if score then
        local old_class, time = split(tonumber(score))
        redis.call('ZADD', DUE, 'GT', score_of(old_class < 0 and old_class or class, time), key)
        redis.call('ZREM', UNSORTED, key)
    end
end

-- If there are too many graces, the key's start is moved to fit the last of them.
local function expect(grace, key)
    if not look_up(key) then
        local graces, i = state.graces, 1
        while i < MAX_GRACES and graces[i] and graces[i] ~= grace do
            i = i + 1
        end
        graces[i] = graces[i] or grace
        redis.call('ZADD', DUE, score_of(-i, max(now + grace - graces[i], 0)), key)
    end
end

-- The ids of the present watchers that expect the key; or false, if none ever did.
local function keepers_of(key)
    local ids = redis.call('HGET', STATE, 'kept:' .. key)
    return ids and string.gsub(ids, '(%x+) ', function(other)
        return not state.watchers[other] and ''
    end)
end

local function keep(_, key)
    local ids = keepers_of(key) or ''
    if not string.find(ids, id .. ' ', 1, true) then
        redis.call('HSET', STATE, 'kept:' .. key, ids .. id .. ' ')
    end
end

local function drop_key(key)
    drop_record(key)
    redis.call('HDEL', STATE, 'kept:' .. key)
end

-- Whether a key that never beat was expected, or went down, between `time` and the loss of data.
local function has_outlived(time, key)
    local down, score = redis.call('ZSCORE', DOWN, key), redis.call('ZSCORE', DUE, key)
    local since = down and tonumber(down) or score and select(2, split(tonumber(score))) or 0
    return time + 2e3 < since and since < state.loss.time
end

-- Unless the key has beaten since `time`. All watchers hear of it, to drop their own beats.
local function retire(time, key, was_down)
    local status, beat, last = look_up(key)
    if not status or
        beat < time + 1e3 and not (beat == 0 and state.loss and has_outlived(time, key)) then
        drop_key(key)
        redis.call('ZREM', DUE, key)
        redis.call('ZREM', UNSORTED, key)
        announce((status == 'down' or was_down) and 'gone' or 'retired', key, wall, last or 0, time)
        state.retired = now
    end
end

-- The watcher saw it go down, which the store may have lost before others saw it too.
local function restore_down(score, key)
    local class, beat = split(score)
    local timeout = timeout_of(class)
    local status, known, last = look_up(key)
    if status == 'alive' and known > beat then
        announce('up', key, last, to_wall(beat), known)
    elseif status ~= 'down' or known < beat then
        put_down(key, beat)
        redis.call('ZREM', UNSORTED, key)
        announce_down(key, beat, timeout)
    end
end

local function restore_up(beat, key)
    if look_up(key) == 'alive' then
        announce('up', key, to_wall(beat), 0, beat)
    end
end

-- A beat has put a key with a record in DUE. One that is itself a timeout old does not bring the
-- key up, unless the watcher is `sure` that it should.
local function revive(key, record, score, sure)
    local class, beat = split(score)
    local status, known, last = parse_record(record)
    local timeout = timeout_of(class)
    if status == 'down' and (beat <= known or beat + timeout < now and not sure) then
        if sure then -- the `down` that this watcher has not read may have been lost
            announce_down(key, known, timeout)
        end
        return redis.call('ZREM', DUE, key)
    elseif status == 'down' then
        local went_down = last > 0 and timeout < NEVER and last + timeout or 0
        announce('up', key, max(to_wall(beat), went_down), last, beat)
    end
    drop_record(key)
end

-- Usually one command takes them all.
local function take_beats(list, sure)
    if list == '' or redis.call('ZADD', DUE, 'GT', cmsgpack.unpack(list)) == 0 then
        return
    end
    local beats, keys = {cmsgpack.unpack(list)}, {}
    for i = 1, #beats / 2 do
        keys[i] = beats[2 * i]
    end
    for i, record in ipairs(redis.call('HMGET', RECORDS, unpack(keys))) do
        local score = tonumber(beats[2 * i - 1])
        if record then
            revive(keys[i], record, score, sure)
        elseif state.sorting then
            classify((split(score)), keys[i])
        end
    end
end

local function apply_each(apply, list, option)
    local items = list ~= '' and {cmsgpack.unpack(list)} or {}
    for i = 1, #items, 2 do
        apply(tonumber(items[i]), items[i + 1], option)
    end
end

local function apply_changes()
    apply_each(retire, CHANGE_RETIRE)
    apply_each(retire, CHANGE_GONE, true)
    apply_each(classify, CHANGE_CLASS)
    apply_each(expect, CHANGE_EXPECT)
    apply_each(restore_down, CHANGE_DOWN)
    take_beats(CHANGE_UP, true)
    take_beats(CHANGE_NEW)
    take_beats(CHANGE_RENEWAL)
    apply_each(restore_up, CHANGE_CAME_UP)
    apply_each(keep, CHANGE_KEEP)
end
