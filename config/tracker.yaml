# Every parameter of the tracker, with its default. Copy this file, and remove the `# ` in front of
# those that you change. A value that is set here beats the preset's, which is why the rest stay
# comments; the defaults shown are those of the preset `kcf`.
/**:
  ros__parameters:
    ## The tracker. It supplies the defaults of all tracker settings. (kcf, fast, robust, mosse,
    ## csk, cn, kcf_paper, dcf, mkcf, mfkcf, regions, kcf_hog9, samf, dsst, fdsst, staple, srdcf,
    ## cflb, bacf, csr_dcf, dat, asms)
    preset: kcf

    ## Activate at start-up, without a lifecycle manager.
    # autostart: true

    ## `compressed` reads `image/compressed`. (raw, compressed)
    # image_transport: raw

    ## QoS of the image and depth subscriptions; `auto` matches the publishers. (auto, reliable,
    ## best_effort)
    # image_reliability: auto

    ## Whether frames still have the lens's distortion. `auto` takes a topic with the word `rect`,
    ## `rectified` or `undistorted` in its name as rectified. (auto, raw, rectified)
    # image_geometry: auto

    ## The frames' horizontal field of view in degrees, which stands in for a missing calibration; 0
    ## is none. A calibration on `camera_info` beats it. (0 to 170)
    # field_of_view: 0.0

    ## Seconds of wall time without a fresh frame before the target is reported gone. A slow camera
    ## gets 2.5 of its own periods. (0.1 to 3600)
    # stall_timeout: 1.0

    ## The most seconds between the stamps of a frame and its depth image. Half the period of the
    ## faster stream is a limit too. (0 to 60)
    # depth_max_age: 0.02

    ## Send each pose to `/tf` too, as `<node's full name>/target`.
    # publish_tf: true

    ## The most debug images a second. (0.1 to 1000)
    # debug.rate: 10.0

    ## Longest side of the debug image. At the default, both debug images fit Fast DDS's 512 kB of
    ## shared memory; larger ones may push `~/detections` out of it. (320 to 4096)
    # debug.max_side: 416

    ## Side of the box that a click starts, in pixels of the debug image. (4 to 4096)
    # debug.click_size: 48.0

    ## How many targets are followed at once. (1 to 100)
    # max_targets: 1

    ## Give a lost target up after this long; 0 is never. (0 to 86400)
    # lost_timeout: 60.0

    ## Class names or numbers that may start a target; empty is all.
    # detector.classes: []

    ## Detections that score less are ignored. (0 to 1)
    # detector.min_score: 0.3

    ## Which detection starts a target: the surest, the largest or the most central. (score, size,
    ## centre)
    # detector.prefer: score

    ## Width of the image that the detector's boxes refer to; 0 is the camera's. (0 to 16384)
    # detector.width: 0

    ## Its height; 0 is the camera's. (0 to 16384)
    # detector.height: 0

    ## That image is padded evenly to its size, not stretched.
    # detector.letterbox: false

    ## That image is a crop of the camera's middle, not stretched.
    # detector.crop: false

    ## Detections may start targets. If false, they only correct and find what was picked.
    # detector.start: true

    ## A pick must be on a detection, and a target is LOST while the detector is silent.
    # detector.required: false

    ## Drop a target that the detector started and hasn't seen for this long; 0 is never. (0 to
    ## 3600)
    # detector.confirm_timeout: 2.0

    ## How long a target that was lost among others keeps its place before one may take it. (0 to
    ## 3600)
    # detector.patience: 1.5

    ## How long frames are kept for late detections. (0 to 60)
    # history.seconds: 1.5

    ## The most memory that those frames may take. (0 to 8192)
    # history.megabytes: 256

    ## Side of the search window over the target's side (not a padding). (1 to 8)
    # window.extent: 2.2

    ## Shape of the window: 0 is square, 1 has the target's proportions. (0 to 1)
    # window.elongation: 0.65

    ## Side of the template in cells. More is finer and slower. (9 to 128)
    # window.cells: 17

    ## Side of a cell in template pixels. (1 to 8)
    # window.cell_size: 4

    ## Search the window at least on every n-th frame at 30 fps. In between, follow the target's
    ## pixels for as long as they look the same. (1 to 30)
    # window.interval: 13

    ## Share of the target's recent velocity by which the window runs ahead. (0 to 1)
    # window.momentum: 0.7

    ## How much a peak at the window's edge is marked down, against jumps. (0 to 1)
    # window.centre_bias: 0.45

    ## Gradient channels: 27 of fHOG, or 9 of plain HOG. (none, fhog, hog9)
    # features.gradient: fhog

    ## Colour channels. `names` is 11 colour names and grey. (none, grey, log_grey, ycrcb, names)
    # features.colour: ycrcb

    ## Gain of the colour channels. (0.01 to 10)
    # features.colour_weight: 0.9

    ## Channels kept by PCA; 0 keeps all. (0 to 39)
    # features.compression: 9

    ## How fast the PCA follows the target; 0 fixes it on the first frame. (0 to 1)
    # features.compression_rate: 0.0

    ## Fuzzy rules that each get a copy of the channels; 0 is off. (0 to 8)
    # features.rules: 0

    ## Denoise each patch and lift its contrast, for dark footage.
    # features.enhance: false

    ## `linear` is MOSSE's closed form, `kernel` is kernel ridge regression, `constrained` limits
    ## the filter to the target by ADMM, and `none` leaves the work to the colour model. (none,
    ## linear, kernel, constrained)
    # filter.kind: kernel

    ## Weight of each new sample. More adapts faster and drifts sooner. (0 to 1)
    # filter.learning_rate: 0.016

    ## Ridge penalty of the closed forms. (1e-08 to 100)
    # filter.regularisation: 0.001

    ## Width of the wanted peak over the target's side. (0.01 to 1)
    # filter.label_sigma: 0.1

    ## Learn on every n-th frame at 30 fps. (1 to 100)
    # filter.interval: 1

    ## Learn from the search sample, recentred, and save extracting a second one.
    # filter.reuse_sample: true

    ## Randomly warped copies of the first sample to learn from. (0 to 32)
    # filter.warps: 0

    ## Kernel of the `kernel` filter. `sum` mixes the Gaussian and the polynomial one. (gaussian,
    ## linear, polynomial, sum)
    # kernel.kind: gaussian

    ## Gaussian bandwidth, for samples of unit energy. (0.1 to 20)
    # kernel.sigma: 2.0

    ## Degree of the polynomial kernel. (1 to 12)
    # kernel.degree: 3

    ## Weight of the Gaussian in `sum`; 0.5 is the direct sum. (0 to 1)
    # kernel.gaussian_share: 0.5

    ## Average the solution's numerator and denominator apart, as CN does.
    # kernel.average_ratio: false

    ## Where the `constrained` filter may be non-zero: in the box, under a smooth penalty, or on the
    ## colour model's segmentation. (box, smooth, segmentation)
    # constraint.support: box

    ## Size of the support over the target's. (0.3 to 3)
    # constraint.extent: 1.1

    ## ADMM's first penalty, for samples of unit energy. (0.0001 to 100)
    # constraint.penalty: 1.0

    ## Factor on the penalty after each step. (0.01 to 100)
    # constraint.penalty_growth: 1.0

    ## ADMM steps for each update. (1 to 20)
    # constraint.iterations: 2

    ## Pull towards the previous filter, as in STRCF. More adapts more slowly. (0 to 1000)
    # constraint.temporal_weight: 4.0

    ## Weight each channel by how well it alone locates.
    # constraint.channel_weights: false

    ## Colour model. `distractor_aware` also learns against look-alikes nearby, and `regions` only
    ## from the box's core and what shares its colours or its motion. (none, histogram,
    ## distractor_aware, regions)
    # colour.kind: histogram

    ## Share of the colour score in the response. (0 to 1)
    # colour.weight: 0.4

    ## The same share on grey video. (0 to 1)
    # colour.grey_weight: 0.4

    ## Weight of each new histogram. (0 to 1)
    # colour.learning_rate: 0.025

    ## How much that share grows when the colours set the target apart, and shrinks when not. (0 to
    ## 3)
    # colour.adaptation: 0.75

    ## Part of the box's side that counts as foreground. (0.2 to 1)
    # colour.inner: 0.62

    ## Side of the background region over the target's. (1.2 to 8)
    # colour.surround: 2.7

    ## `pool` tries the filter at each scale, `filter` runs a 1-D filter over the pool, and
    ## `mean_shift` fits an ellipse to the target's colours. (none, pool, filter, mean_shift)
    # scale.kind: pool

    ## Scales in the pool; odd. They span at most tenfold, and `filter` takes 5 or more. (3 to 65)
    # scale.count: 3

    ## Ratio between neighbouring scales. (1.001 to 1.5)
    # scale.step: 1.04

    ## Factor on the pool's peaks for each step of change. (0.5 to 1)
    # scale.penalty: 0.994

    ## Estimate the size on every n-th frame at 30 fps. (1 to 100)
    # scale.interval: 10

    ## Cut the pool from the search sample, not the frame. Too blurry for fine steps.
    # scale.reuse_sample: true

    ## Share of a measured change of aspect ratio that is applied; 0 is off. (0 to 1)
    # scale.aspect: 1.0

    ## The same for a turn in the image. (0 to 1)
    # scale.rotation: 1.0

    ## Factor on the network's correction of the box's edges; 0 is off. (0 to 1)
    # scale.edges: 1.0

    ## Weight of each new sample in the 1-D filter. (0 to 1)
    # scale.learning_rate: 0.025

    ## Side of the 1-D filter's crops, in cells of 4 px. (3 to 16)
    # scale.cells: 7

    ## Side of those crops over the target's. (0.5 to 3)
    # scale.context: 1.12

    ## Width of the 1-D filter's wanted peak, in steps. (0.2 to 10)
    # scale.sigma: 1.2

    ## Admit a loss and search. If false, always follow and learn.
    # loss.enabled: true

    ## Compare the box with earlier views on every n-th frame at 30 fps, and less often while it is
    ## calm. More is faster, but corrects the edges and notices a slow occluder later. (1 to 60)
    # loss.interval: 10

    ## A frame is poor below this confidence: learning pauses and the state is UNCERTAIN. (0 to 1)
    # loss.min_confidence: 0.63

    ## A frame is poor below this PSR too, whatever else. (0 to 1000)
    # loss.min_psr: 0.0

    ## Poor frames at 30 fps before the state is LOST. (0 to 100)
    # loss.uncertain_frames: 4

    ## The confidence that a candidate needs to end a loss. More is safer and recovers less. (0 to
    ## 1)
    # loss.resume_confidence: 0.72

    ## Side of the largest tile searched on a lost frame; the target is 8. 0 is off. (0 to 128)
    # loss.search_cells: 36
