Pose2D center
Vector2 size
