# Only the fields that the tracker reads: for tests, and not wire-compatible with yolo_ros.
int32 class_id
string class_name
float64 score
string id
BoundingBox2D bbox
