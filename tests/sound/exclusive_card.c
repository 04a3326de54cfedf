/* An ALSA plugin that simulates a 16-bit, 48 kHz card which one client at a time can open.
   `path` is the file that playback is appended to, and `channels` the only channel count. */
#define PIC
#include <alsa/asoundlib.h>
#include <alsa/pcm_external.h>
#include <sys/file.h>
#include <sys/timerfd.h>

#define FRAMES_PER_TICK 48 /* the timer ticks every millisecond */

struct card {
    snd_pcm_ioplug_t plugin;
    int file;
    snd_pcm_uframes_t played_frames;
};

static snd_pcm_sframes_t advance_position(snd_pcm_ioplug_t *plugin) {
    struct card *card = plugin->private_data;
    uint64_t tick_count;
    if (read(plugin->poll_fd, &tick_count, sizeof tick_count) > 0 &&
        plugin->state != SND_PCM_STATE_PREPARED)
        card->played_frames += tick_count * FRAMES_PER_TICK;
    if (card->played_frames > plugin->appl_ptr) card->played_frames = plugin->appl_ptr;
    return card->played_frames;
}

static int report_events(snd_pcm_ioplug_t *plugin, struct pollfd *descriptors, unsigned count,
                         unsigned short *events) {
    snd_pcm_uframes_t queued_frames = plugin->appl_ptr - advance_position(plugin);
    *events = queued_frames + plugin->period_size <= plugin->buffer_size ? POLLOUT : 0;
    return 0;
}

static snd_pcm_sframes_t record_frames(snd_pcm_ioplug_t *plugin, const snd_pcm_channel_area_t *areas,
                                       snd_pcm_uframes_t offset, snd_pcm_uframes_t frame_count) {
    struct card *card = plugin->private_data;
    size_t frame_size = 2 * plugin->channels;
    return write(card->file, (char *)areas->addr + offset * frame_size, frame_count * frame_size) /
           frame_size;
}

static int reset_position(snd_pcm_ioplug_t *plugin) {
    return ((struct card *)plugin->private_data)->played_frames = 0;
}

static int ignore_call(snd_pcm_ioplug_t *plugin) { return 0; }

static int release_card(snd_pcm_ioplug_t *plugin) {
    close(plugin->poll_fd);
    return close(((struct card *)plugin->private_data)->file);
}

static const snd_pcm_ioplug_callback_t CALLBACKS = {
    .prepare = reset_position, .start = ignore_call, .stop = ignore_call, .close = release_card,
    .pointer = advance_position, .poll_revents = report_events, .transfer = record_frames};

SND_PCM_PLUGIN_DEFINE_FUNC(simulated) {
    snd_config_t *option;
    const char *path;
    long channel_count;
    snd_config_search(conf, "path", &option);
    snd_config_get_string(option, &path);
    snd_config_search(conf, "channels", &option);
    snd_config_get_integer(option, &channel_count);
    if (stream == SND_PCM_STREAM_CAPTURE) return -ENODEV;

    int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (flock(file, LOCK_EX | LOCK_NB) < 0) return close(file), -EBUSY;
    struct card *card = malloc(sizeof *card);
    *card = (struct card){.file = file, .plugin = {
        .version = SND_PCM_IOPLUG_VERSION, .name = "Simulated card", .callback = &CALLBACKS,
        .flags = SND_PCM_IOPLUG_FLAG_BOUNDARY_WA, .private_data = card, .poll_events = POLLIN,
        .poll_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK)}};
    struct itimerspec period = {.it_interval.tv_nsec = 1000000, .it_value.tv_nsec = 1000000};
    timerfd_settime(card->plugin.poll_fd, 0, &period, NULL);
    int status = snd_pcm_ioplug_create(&card->plugin, name, stream, mode);
    if (status < 0) return status;

    unsigned access = SND_PCM_ACCESS_RW_INTERLEAVED, format = SND_PCM_FORMAT_S16_LE;
    snd_pcm_ioplug_set_param_list(&card->plugin, SND_PCM_IOPLUG_HW_ACCESS, 1, &access);
    snd_pcm_ioplug_set_param_list(&card->plugin, SND_PCM_IOPLUG_HW_FORMAT, 1, &format);
    unsigned ranges[][3] = {{SND_PCM_IOPLUG_HW_CHANNELS, channel_count, channel_count},
                            {SND_PCM_IOPLUG_HW_RATE, 48000, 48000},
                            {SND_PCM_IOPLUG_HW_PERIOD_BYTES, 256, 1 << 17},
                            {SND_PCM_IOPLUG_HW_PERIODS, 2, 128}};
    for (int i = 0; i < 4; i++)
        snd_pcm_ioplug_set_param_minmax(&card->plugin, ranges[i][0], ranges[i][1], ranges[i][2]);
    *pcmp = card->plugin.pcm;
    return 0;
}
SND_PCM_PLUGIN_SYMBOL(simulated);
